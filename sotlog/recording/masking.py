"""Finds secrets in text, and replaces them before they are stored."""

import contextlib
import json
import os
import re
import stat
import sys
from collections.abc import Mapping, Sequence

from sotlog.core.text import storable
from sotlog.core.untraced import Untraced
from sotlog.recording.secret_assignments import lines_with_hints, mask_assignments
from sotlog.recording.secret_names import (
    MASK,
    NAME_HINTS,
    RANDOM_LOOKING,
    SUSPICIOUS_NAME,
    is_secret_name,
    is_secret_option,
    secret_arguments,
    without_secret_arguments,
)

# Set by `sotlog run`, which records the console in a process of its own.
SECRETS_PIPE = "SOTLOG_PIPE"
DIGITS = b"0123456789"
# A shorter value turns up by chance, and masking it everywhere would spoil ordinary text.
_SHORTEST_KNOWN_VALUE = 6

# How far beyond a cut the text is read, for the rest of a secret that lies across it.
_LEAST_REACH = 16_384
# They end whatever a cut has left open: a URL's credentials, a string, brackets.
_CLOSERS = "x@x'x\"x\\'x\\\"x'''x\"\"\"))"

_NAME = re.compile(r"(?i:(?:api|access|secret|private) key\b)|[\w-]++")
_URL_PASSWORD = re.compile(r"""://[^/\s'":@]*+:([^/\s'"]+)@""")
_TOKEN_PREFIXES = (
    *("hf_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-"),
    *("xoxa-", "xoxb-", "xoxp-", "xoxs-", "AKIA", "ASIA"),
)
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
        lines = lines_with_hints(text)
        return mask_assignments(text, lines, is_code) if lines else text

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


def _candidate_names(json_text: str) -> list[str]:
    # A key may have spaces or dots in it, so whole strings count as well as the words in them.
    return _NAME.findall(json_text) + json_text.split('"')[1::2]


masker = Masker()
