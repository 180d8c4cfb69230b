"""Which names of fields, variables and options say that their value is a secret."""

import functools
import re
from collections.abc import Iterator, Sequence

MASK = "***"
_SECRET_ENDINGS = (
    *("password", "passwd", "passphrase", "secret", "secrets", "credential", "credentials"),
    *("authorization", "cookie", "apikey", "apikeys", "accesskey", "accesskeyid", "accountkey"),
    *("authkey", "encryptionkey", "licensekey", "masterkey", "privatekey", "secretkey"),
    *("sessionkey", "signingkey", "sshkey", "wandbkey"),
)
# In machine learning most tokens are pieces of text: eos_token, loss_per_token.
_VOCABULARY_WORDS = frozenset(
    """blank bos cls current decoded end eos eot first generated gold image input label last mask
    max min new next num output pad per pred predicted prev previous prompt sampled sep sos special
    start stop target top unk word""".split()  # noqa: SIM905
)
# A pass is usually a compiler's.
_ACCOUNT_WORDS = frozenset(
    "admin db ftp mail mongo mysql pg postgres proxy redis root smtp ssh user".split()  # noqa: SIM905
)
_POINTER_WORDS = frozenset({"count", "dim", "dir", "file", "length", "name", "path", "size"})
# Every secret name holds one of these, which makes for a quick first test.
NAME_HINTS = ("token", "secret", "pass", "pwd", "key", "credential", "auth", "cookie")
_LONGEST_NAME = 4096
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# For RE2, which finds any of many words in one pass. Words may be parted, as in api_key.
_PARTING = r"[\W\d_]*"
SUSPICIOUS_NAME = "|".join(
    (
        rf"(?:token|auth|pwd|(?:{'|'.join(sorted(_ACCOUNT_WORDS))}){_PARTING}pass)[\d_-]*(?:[^\w-]|$)",
        *(re.sub(r"(?<=.)(?=key)|(?<=pass)", lambda _: _PARTING, end) for end in _SECRET_ENDINGS),
        r"--[\w-]*key\b",
    )
)
RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{12,}|.{24,}")


def is_secret_name(name: str) -> bool:
    # Whole texts are asked about too, and the cache would keep them alive.
    return _is_secret_name(name[-_LONGEST_NAME:])


@functools.lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    # Digits never matter, so that `Masker.may_hold_secret` can judge text without them.
    words = [word.lower() for word in _WORD.findall(re.sub(r"\d", "", name))]
    if not words or words[-1] in _POINTER_WORDS:
        return False
    joined, before = "".join(words), words[-2] if len(words) > 1 else None
    if joined.endswith("token"):
        return before not in _VOCABULARY_WORDS
    return (
        joined.endswith(_SECRET_ENDINGS)
        or words[-1] == "auth"
        or (words[-1] == "pwd" and before is not None)
        or (words[-1] == "pass" and before in _ACCOUNT_WORDS)
        or not {"password", "secret"}.isdisjoint(words)
    )


def is_secret(name: str, value: object) -> bool:
    """Whether a value must be hidden because of its name. Numbers called token are indexes."""
    if value is None or isinstance(value, bool) or not is_secret_name(name):
        return False
    items = value if isinstance(value, list) else [value]
    return not (name.lower().endswith("token") and all(isinstance(n, int | float) for n in items))


def is_secret_pair(name: object, value: object) -> bool:
    """As in a list of headers. ("token", "label") is more likely a pair of column names."""
    return isinstance(name, str) and name.lower() != "token" and is_secret(name, value)


def is_secret_option(name: str, value: str) -> bool:
    # --wandb-key holds a credential, and --label-key the name of a column.
    is_a_key = name.lower().endswith(("_key", "-key")) and RANDOM_LOOKING.fullmatch(value)
    return is_secret_name(name) or bool(is_a_key)


def secret_arguments(arguments: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The position and value of each `--name value` or `name=value` with a secret name."""
    for index, argument in enumerate(arguments):
        name, equals, value = argument.partition("=")
        if not equals and name.startswith("-") and index + 1 < len(arguments):
            index, value = index + 1, arguments[index + 1]
        is_option = value and " " not in name and not value.startswith("--")
        if is_option and is_secret_option(name, value):
            yield index, value


def without_secret_arguments(arguments: Sequence[str]) -> list[str]:
    masked = list(arguments)
    for index, value in secret_arguments(arguments):
        masked[index] = masked[index].removesuffix(value) + MASK
    return masked
