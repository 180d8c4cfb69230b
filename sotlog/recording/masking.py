"""Finds secrets in text, and replaces them before they are stored."""

import contextlib
import json
import os
import re
import stat
import sys
from collections.abc import Mapping, Sequence
from itertools import compress, repeat

from sotlog.core.text import storable
from sotlog.core.untraced import Untraced
from sotlog.recording.secret_names import (
    NAME_HINTS,
    RANDOM_LOOKING,
    SUSPICIOUS_NAME,
    is_secret,
    is_secret_name,
    is_secret_option,
    is_secret_pair,
    secret_arguments,
)

MASK = "***"
# Set by `sotlog run`, which records the console in a process of its own.
SECRETS_PIPE = "SOTLOG_PIPE"
DIGITS = b"0123456789"
# A shorter value turns up by chance, and masking it everywhere would spoil ordinary text.
_SHORTEST_KNOWN_VALUE = 6

# How far beyond a cut the text is read, for the rest of a secret that lies across it.
_LEAST_REACH = 16_384
_LONGEST_ASSIGNMENT = 256
# They end whatever a cut has left open: a URL's credentials, a string, brackets.
_CLOSERS = "x@x'x\"x\\'x\\\"x'''x\"\"\"))"

_NAME = re.compile(r"(?i:(?:api|access|secret|private) key\b)|[\w-]++")
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])
    (?: (?P<option>--[\w-]+) (?: [ ]+ (?!-) | (?=\r?\n) | \\?['"],[ ]* (?!\\?['"]-) )
      | (?<=[(\[]['"]) (?P<pair>[\w-]++) ['"],[ ]*
      | (?P<name>(?i:(?:api|access|secret|private)[ ]key)|[\w-]++) \\?['"]?[\])]* [ \t]*
        (?: (?::[ ]*\w+[ ]*)? ==? | : | (?<=[ ])\.{3,}+ ) [ \t]* )""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""[bfr]?(\\?['"])(?P<secret>[^\n]+?)(?<!\\)\1""")
_TRIPLE_QUOTED = re.compile(r"""[bfr]?('{3}|"{3})(?P<secret>.+?)\1""", re.DOTALL)
# Between a name and its value on the next line, as Python, YAML, a shell or a repr has it.
_BREAK = re.compile(r"""(?:(?P<joined>\\)|[|>][-+]?|\(|'{3}|"{3})?[ \t\r]*+(?:\n|\\n)[ \t]*+""")
_OPEN_ENDS = (":", "=", "\\", "|", ">", "-", "+", "(", "'''", '"""', " ", "\t")
# A word that has its line to itself, and is not the next setting or option.
_ALONE = re.compile(
    r"""(?![#-]|\w+=[^=\s]|\w+=$)(?P<secret>[^\s'"\\]++)(?<!:)(?=[ \t\r]*+(?:\\n|$)|['"])""",
    re.MULTILINE,
)
# As in `def f(token):`, which a docstring follows.
_BLOCK_HEAD = re.compile(r"\w+[\])]*:[ \t]*")
_URL_PASSWORD = re.compile(r"""://[^/\s'":@]*+:([^/\s'"]+)@""")
_BRACKETED = re.compile(r"\w*[(\[{](?:[^()\[\]{}]++|[(\[{][^()\[\]{}]*+[)\]}]){0,4096}[)\]}]")
_BARE = re.compile(r"""(?i:(?:bearer|basic|token) )?(?P<secret>[^\s'"&,;)}\]]+)""")
_NOT_A_SECRET = re.compile(r"true|false|none|null", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d[\d.]*(?:e[-+]?\d+)?(?:[mun]?s)?")
_TOKEN_PREFIXES = (
    *("hf_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-"),
    *("xoxa-", "xoxb-", "xoxp-", "xoxs-", "AKIA", "ASIA"),
)
_KEY_MARK = "PRIVATE KEY-----"
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]*|(?:Proc-Type|DEK-Info): .*")
_IN_A_URL = r"""[^\s'"&]+"""
# By the text that shows one: what to replace, and by what. Beginning with plain text, a pattern
# is found a hundred times sooner.
_RECOGNISABLE = {
    "PRIVATE KEY": (
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)",
        MASK,
    ),
    "://": (r"""://[^/\s'"]+(?=@)""", f"://{MASK}"),
    "sig=": (rf"sig=(?<=[?&]sig=){_IN_A_URL}", f"sig={MASK}"),
    "key=": (rf"key=(?<=[?&]key=){_IN_A_URL}", f"key={MASK}"),
    "ignature=": (rf"ignature=(?<=[Ss]ignature=){_IN_A_URL}", f"ignature={MASK}"),
    "Bearer ": (r"Bearer [\w.~+/=-]{8,}", f"Bearer {MASK}"),
    # A long run without separators tells a key from a name such as hf_model_v2.
    **{
        prefix: (rf"{prefix}(?<!\w{prefix})(?=[\w-]{{0,64}}?[A-Za-z0-9]{{16}})[\w-]+", MASK)
        for prefix in _TOKEN_PREFIXES
    },
}
_RECOGNISABLE_HINTS = tuple(_RECOGNISABLE)
# Ordinary text is full of these, so a search of much text takes more of their surroundings.
_COMMON_HINTS = {"://": r"://[^/\s]+@", "key=": "[?&]key=", "sk-": r"\bsk-"}
_ANY_HINT = re.compile("|".join((r"\\", *NAME_HINTS, *_RECOGNISABLE_HINTS)).lower().encode())


def _secret_spans(text: str, assignment: re.Match[str], is_code: bool) -> list[tuple[int, int]]:
    """Where the secret parts of the assigned value lie."""
    start, quoted_only = assignment.end(), is_code or bool(assignment["pair"])
    if quoted := _TRIPLE_QUOTED.match(text, start):
        return [quoted.span("secret")]
    if bracketed := _BRACKETED.match(text, start):
        # In code, a call or a subscript only says where the secret comes from.
        if quoted_only and text[start] not in "([{":
            return []
        strings = _QUOTED.finditer(text, start, bracketed.end())
        return [found.span("secret") for found in strings if not text.startswith(":", found.end())]
    word = _BARE
    if gap := _BREAK.match(text, start):
        start, word = gap.end(), _BARE if gap["joined"] else _ALONE
        is_next_option = assignment["option"] and text.startswith(("-", "'-", '"-'), start)
        if is_next_option or (is_code and _BLOCK_HEAD.fullmatch(assignment[0])):
            return []
    if quoted := _QUOTED.match(text, start):
        is_next_key = gap and text.startswith(":", quoted.end())
        return [] if is_next_key else [quoted.span("secret")]
    bare = None if quoted_only else word.match(text, start)
    if not bare or _NOT_A_SECRET.fullmatch(secret := bare["secret"]):
        return []
    is_hidden = is_secret(_name_in(assignment), 0 if _NUMBER.fullmatch(secret) else secret)
    return [bare.span("secret")] if is_hidden else []


def _name_in(assignment: re.Match[str]) -> str:
    return assignment["option"] or assignment["pair"] or assignment["name"]


def _lines_with_hints(text: str) -> list[tuple[int, int]]:
    """Where those begin and end that may have a secret name. A long text has few."""
    # The one letter that has two in lower case would shift all that follows.
    lower, lines = text.replace("\u0130", "i").lower(), set()
    for hint in filter(lower.__contains__, NAME_HINTS):
        end = 0
        while (at := lower.find(hint, end)) >= 0:
            end = lower.find("\n", at) + 1 or len(lower)
            lines.add((lower.rfind("\n", 0, at) + 1, end))
    return sorted(lines)


def _mask_assignments(text: str, lines: list[tuple[int, int]], is_code: bool) -> str:
    pieces, done = [], 0
    for found in (found for line in lines for found in _ASSIGNMENT.finditer(text, *line)):
        name = _name_in(found)
        is_wanted = is_secret_pair(name, "") if found["pair"] else is_secret_name(name)
        # In `token= password=x` the second name has been taken for a value.
        if found.end() >= done and is_wanted:
            for start, end in _secret_spans(text, found, is_code):
                pieces += [text[done:start], MASK]
                done = end
    return "".join(pieces) + text[done:]


def _percent_encoded(value: str, kept: bytes) -> str:
    """As `urllib.parse.quote`, whose import would slow the first event."""
    pattern = rb"[^\w.~%s-]" % kept
    return re.sub(pattern, lambda found: b"%%%02X" % found[0][0], value.encode()).decode()


def _tell_console_recorder(value: str) -> None:
    if path := os.environ.get(SECRETS_PIPE):
        with contextlib.suppress(OSError, AttributeError):
            # Being a reader too, it gets no SIGPIPE. A full pipe does not make it wait.
            pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
            try:
                if stat.S_ISFIFO(os.fstat(pipe).st_mode):
                    os.write(pipe, b"\0%s\0" % value.encode())
            finally:
                os.close(pipe)


def without_secret_arguments(arguments: Sequence[str]) -> list[str]:
    masked = list(arguments)
    for index, value in secret_arguments(arguments):
        masked[index] = masked[index].removesuffix(value) + MASK
    return masked


class Masker:
    """Masks by pattern, and by the values of secret-named variables and arguments."""

    def __init__(self) -> None:
        # Outlines of lines found free of secrets. Knowing a new secret empties it.
        self.harmless_outlines: set[bytes] = set()
        # The same for lines with nulls, which are harmless if that many fields are None.
        self.nulls_by_outline: dict[bytes, int] = {}
        self._values: list[str] = []
        self._value_outlines: list[bytes] = []
        self._environment_seen: object = None
        # The arguments of `sh -c` are a command line themselves.
        for arguments in (sys.orig_argv, *map(str.split, sys.orig_argv)):
            for _, value in secret_arguments(arguments):
                self.learn(value.strip("'\""))
        self._learn_from_urls(" ".join(sys.orig_argv))

    def learn(self, value: str) -> None:
        """Mask this value wherever it appears from now on."""
        value = storable(value).strip()
        if len(value) < _SHORTEST_KNOWN_VALUE or value in self._values:
            return
        # Guards, reprs and URLs quote a value with escapes, and a console is stored by the line.
        spellings = {value, repr(value)[1:-1], json.dumps(value)[1:-1]}
        spellings |= {_percent_encoded(value, kept) for kept in (b"", b"/")}
        spellings |= set(filter(RANDOM_LOOKING.fullmatch, map(str.strip, value.split("\n"))))
        self._values = sorted({*self._values, *spellings}, key=len, reverse=True)
        self._value_outlines = [known.encode().translate(None, DIGITS) for known in self._values]
        self.forget_outlines()
        _tell_console_recorder(value)

    @property
    def known_values(self) -> list[str]:
        return self._values

    def suspicious(self) -> str:
        """An RE2 pattern, found in the UTF-8 bytes of each text that masking would change."""
        self._learn_environment()
        hints = (hint for hint in _RECOGNISABLE_HINTS if hint not in _COMMON_HINTS)
        encoded = (word.encode() for word in (*self._values, *hints))
        words = ("".join(f"\\x{byte:02x}" for byte in word) for word in encoded)
        return "|".join((f"(?i:{SUSPICIOUS_NAME})", *words, *_COMMON_HINTS.values()))

    def learn_variables(self, environment: Mapping[str, str]) -> None:
        for name, value in environment.items():
            if is_secret_option(name, value) and not os.path.exists(value):
                self.learn(value)
            self._learn_from_urls(value)

    def _learn_from_urls(self, text: str) -> None:
        # The password of postgres://postgres:postgres@host is a word that occurs by itself.
        for password in filter(RANDOM_LOOKING.fullmatch, _URL_PASSWORD.findall(text)):
            self.learn(password)

    def learn_named(self, variables: Mapping[str, object]) -> None:
        """Guards quote the values of a frame's variables."""
        for name, value in variables.items():
            if type(value) is str and is_secret_name(name):
                self.learn(value)

    def forget_outlines(self) -> None:
        self.harmless_outlines.clear()
        self.nulls_by_outline.clear()

    def mask(self, text: str, *, is_code: bool = False) -> str:
        """In code, `token=name` passes a variable, so only quoted values are masked there."""
        self._learn_environment()
        for value in self._values:
            text = text.replace(value, MASK)
        for hint in filter(text.__contains__, _RECOGNISABLE_HINTS):
            text = re.sub(*_RECOGNISABLE[hint], text)
        lines = _lines_with_hints(text)
        return _mask_assignments(text, lines, is_code) if lines else text

    @property
    def reach(self) -> int:
        """How many characters at the end of a cut text may be part of a secret."""
        self._learn_environment()
        return max(map(len, self._values[:1]), default=0) + _LEAST_REACH

    def mask_start(self, start: str, *, is_code: bool = False) -> str:
        """For the start of a longer text. Its end is left out, where a secret may be cut in two."""
        return self.mask(start + _CLOSERS, is_code=is_code)[: -self.reach - len(_CLOSERS)]

    def safe_split(self, text: str) -> int:
        """A place near the end at which a long text can be parted without parting a secret."""
        reach = self.reach
        near = text[-4 * reach :]
        whole, places = self.mask(near), range(len(near) - reach, reach, -reach // 16)
        safe = (at for at in places if self.mask(near[:at]) + self.mask(near[at:]) == whole)
        return max(len(text) - len(near) + next(safe, len(near) - reach), 0)

    def concealed(self, name: str, shown: str | None) -> str | None:
        """`shown` is the repr of what the expression `name` holds."""
        if shown is None or not any(map(is_secret_name, _NAME.findall(name))):
            return shown
        if shown.startswith(("'", '"')):
            self.learn(shown[1:-1])
        return MASK

    def mask_arguments(self, arguments: Sequence[str]) -> list[str]:
        return list(map(self.mask, without_secret_arguments(list(map(storable, arguments)))))

    def may_hold_secret(self, outline: bytes) -> bool:
        """Judge a JSON line by its outline, which is the line without its digits.

        False means that masking would change no line with this outline.
        """
        self._learn_environment()
        for value in self._value_outlines:
            if outline.find(value) >= 0:
                return True
        if not _ANY_HINT.search(outline.lower()):
            return False
        text = outline.decode()
        if "\\" in text or any(map(text.__contains__, _RECOGNISABLE_HINTS)):
            return True
        with Untraced():
            return any(map(is_secret_name, _candidate_names(text)))

    def _learn_environment(self) -> None:
        # Programs load .env files as they run. The raw values compare by identity, so quickly.
        values = list(getattr(os.environ, "_data", os.environ).values())
        if values == self._environment_seen:
            return
        with Untraced():
            self.learn_variables(dict(os.environ))
        self._environment_seen = values


class LineMasker:
    """Masks what only the lines before give away, in text that is stored line by line."""

    def __init__(self) -> None:
        self._above, self._is_in_key = "", False

    def masked(self, line: str) -> str:
        above, self._above = self._above, line[-_LONGEST_ASSIGNMENT:]
        if self._is_in_key and _KEY_LINE.fullmatch(line.strip()):
            return line.strip() and MASK
        self._is_in_key = line.rstrip().endswith(_KEY_MARK) and "-----END" not in line
        if named := _lines_with_hints(above + "\n"):
            # A value that began above may be replaced together with the line's end.
            return _mask_assignments(f"{above}\n{line}", named, False).rpartition("\n")[2]
        return line

    def masked_lines(self, text: str) -> list[str]:
        """The same for many lines, of which few end where a value is due."""
        lines = text.split("\n")
        if self._is_in_key or _KEY_MARK in text:
            return list(map(self.masked, lines))
        above = [self._above, *lines]
        for at in compress(range(len(lines)), map(str.endswith, above, repeat(_OPEN_ENDS))):
            self._above = above[at][-_LONGEST_ASSIGNMENT:]
            lines[at] = self.masked(lines[at])
        self._above = above[-1][-_LONGEST_ASSIGNMENT:]
        return lines


def _candidate_names(json_text: str) -> list[str]:
    # A key may have spaces or dots in it, so whole strings count as well as the words in them.
    return _NAME.findall(json_text) + json_text.split('"')[1::2]


masker = Masker()
