"""Finds secrets in names and text, and replaces them before they are stored."""

import functools
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence

from sotlog.core.text import storable
from sotlog.core.untraced import Untraced

MASK = "***"
DIGITS = b"0123456789"
# A shorter value turns up by chance, and masking it everywhere would spoil ordinary text.
_SHORTEST_KNOWN_VALUE = 6

_SECRET_ENDINGS = (
    *("password", "passwd", "passphrase", "secret", "secrets", "credential", "credentials"),
    *("authorization", "cookie", "apikey", "apikeys", "accesskey", "accesskeyid", "accountkey"),
    *("authkey", "encryptionkey", "licensekey", "masterkey", "privatekey", "secretkey"),
    *("sessionkey", "signingkey", "sshkey", "wandbkey"),
)
# In machine learning most tokens are pieces of text: eos_token, loss_per_token.
_VOCABULARY_WORDS = frozenset(
    "bos cls end eos first image last mask max min next num pad per sep special start "  # noqa: SIM905
    "stop unk".split()
)
_POINTER_WORDS = frozenset({"dir", "file", "length", "name", "path"})
# Every secret name holds one of these, which makes for a quick first test.
_NAME_HINT = re.compile("token|secret|pass[wp]|pwd|key|credential|auth|cookie")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAME = re.compile(r"[\w-]+")
_ASSIGNMENT = re.compile(
    r"""(?<![\w-]) (?: (--[\w-]+) [ ]+ (?!-)
                     | ([\w-]++) \\?['"]?[\])]* [ ]* (?: (?::[ ]*\w+[ ]*)? ==? | : ) [ ]* )""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""[bfr]?(\\?['"])(?P<secret>[^\n]+?)(?<!\\)\1""")
_BARE = re.compile(r"""(?:(?:Bearer|Basic|Token) )?(?P<secret>[^\s'"&,;)}\]]+)""")
_NOT_A_SECRET = re.compile(r"true|false|none|null", re.IGNORECASE)
_TOKEN_PREFIX = r"\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abps]-|AKIA|ASIA)"
_RECOGNISABLE = re.compile(
    r"""(?<=://)[^/\s'"]+(?=@)"""
    r"""|(?:(?<=[?&]sig=)|(?<=[?&]key=)|(?<=[Ss]ignature=))[^\s'"&]+"""
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    rf"|{_TOKEN_PREFIX}[A-Za-z0-9_-]{{16,}}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
)
_RECOGNISABLE_HINTS = (
    *("://", "sig=", "key=", "ignature=", "Bearer ", "PRIVATE KEY", "hf_", "ghp_", "gho_"),
    *("ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-", "xox", "AKIA", "ASIA"),
)
_RECOGNISABLE_HINT = re.compile("|".join(map(re.escape, _RECOGNISABLE_HINTS)))
_ANY_HINT = re.compile(rf"\\|{_NAME_HINT.pattern}|{_RECOGNISABLE_HINT.pattern}".lower().encode())


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    # Digits never matter, so that `Masker.may_hold_secret` can judge text without them.
    words = [word.lower() for word in _WORD.findall(re.sub(r"\d", "", name))]
    if not words or words[-1] in _POINTER_WORDS:
        return False
    joined = "".join(words)
    if joined.endswith("token"):
        return len(words) == 1 or words[-2] not in _VOCABULARY_WORDS
    return (
        joined.endswith(_SECRET_ENDINGS)
        or words[-1] == "auth"
        or (words[-1] == "pwd" and len(words) > 1)
        or not {"password", "secret"}.isdisjoint(words)
    )


def is_secret(name: str, value: object) -> bool:
    """Whether a value must be hidden because of its name. A number called token is an index."""
    if value is None or isinstance(value, bool) or not is_secret_name(name):
        return False
    return not (isinstance(value, int | float) and name.lower().endswith("token"))


def _is_secret_option(name: str) -> bool:
    # Outside the program, a bare "something key" is a credential and not an attention input.
    return is_secret_name(name) or name.lower().endswith(("_key", "-key"))


def _secret_arguments(arguments: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The position and value of each `--name value` or `name=value` with a secret name."""
    for index, argument in enumerate(arguments):
        name, equals, value = argument.partition("=")
        if " " in name or not _is_secret_option(name):
            continue
        if equals:
            yield index, value
        elif name.startswith("-"):
            following = arguments[index + 1 : index + 2]
            if following and not following[0].startswith("--"):
                yield index + 1, following[0]


def _mask_assignments(text: str, quoted_only: bool) -> str:
    pieces, done = [], 0
    for assignment in _ASSIGNMENT.finditer(text):
        name = assignment[1] or assignment[2]
        if assignment.start() < done or not is_secret_name(name):
            continue
        value = _QUOTED.match(text, assignment.end())
        if not value and not quoted_only:
            value = _BARE.match(text, assignment.end())
        if not value or _NOT_A_SECRET.fullmatch(secret := value["secret"]):
            continue
        if is_secret(name, 0 if secret.isdecimal() else secret):
            pieces += [text[done : value.start("secret")], MASK]
            done = value.end("secret")
    return "".join(pieces) + text[done:]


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
        for _, value in _secret_arguments(sys.orig_argv):
            self.learn(value)

    def learn(self, value: str) -> None:
        """Mask this value wherever it appears from now on."""
        value = storable(value).strip()
        if len(value) < _SHORTEST_KNOWN_VALUE or value in self._values:
            return
        # Guards and reprs quote a value with escapes.
        spellings = {value, repr(value)[1:-1], json.dumps(value)[1:-1]}
        self._values = sorted({*self._values, *spellings}, key=len, reverse=True)
        self._value_outlines = [known.encode().translate(None, DIGITS) for known in self._values]
        self.forget_outlines()

    def forget_outlines(self) -> None:
        self.harmless_outlines.clear()
        self.nulls_by_outline.clear()

    def mask(self, text: str, *, is_code: bool = False) -> str:
        """In code, `token=name` passes a variable, so only quoted values are masked there."""
        self._learn_environment()
        for value in self._values:
            text = text.replace(value, MASK)
        if _RECOGNISABLE_HINT.search(text):
            text = _RECOGNISABLE.sub(MASK, text)
        if _NAME_HINT.search(text.lower()):
            text = _mask_assignments(text, quoted_only=is_code)
        return text

    def mask_arguments(self, arguments: Sequence[str]) -> list[str]:
        masked = [storable(argument) for argument in arguments]
        for index, value in list(_secret_arguments(masked)):
            masked[index] = masked[index].removesuffix(value) + MASK
        return [self.mask(argument) for argument in masked]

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
        if "\\" in text or _RECOGNISABLE_HINT.search(text):
            return True
        with Untraced():
            return any(map(is_secret_name, _candidate_names(text)))

    def _learn_environment(self) -> None:
        # Programs load .env files as they run. The raw values compare by identity, so quickly.
        values = list(getattr(os.environ, "_data", os.environ).values())
        if values == self._environment_seen:
            return
        with Untraced():
            for name, value in list(os.environ.items()):
                if _is_secret_option(name) and not os.path.exists(value):
                    self.learn(value)
        self._environment_seen = values


def _candidate_names(json_text: str) -> list[str]:
    # A key may have spaces or dots in it, so whole strings count as well as the words in them.
    return _NAME.findall(json_text) + json_text.split('"')[1::2]


masker = Masker()
