"""Objects by their s3:// URLs.

A failed request is a SotlogError and never an OSError, which readers would take for damage.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sotlog.core.errors import SotlogError

T = TypeVar("T")
R = TypeVar("R")

SCHEME = "s3://"
REQUESTS_AT_ONCE = 16

# One slash is what `pathlib` leaves of two.
_URL = re.compile(r"(?i:s3)://?([\w.-]+(?:/[^?]*)?)", re.ASCII)
_CONNECT_S, _SILENCE_S = 3, 10
_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
_ADVICE = {
    "NO_SUCH_BUCKET": "there is no such bucket.",
    "INVALID_ACCESS_KEY_ID": f"the access key is unknown. {_KEYS}",
    "SIGNATURE_DOES_NOT_MATCH": f"the secret key is wrong. {_KEYS}",
    "ACCESS_DENIED": f"access is denied. {_KEYS}",
}


def checked_url(text: str) -> str:
    """Without doubled or final slashes. A wrong one is not quoted, as it may hold a key."""
    found = _URL.fullmatch(text)
    names = list(filter(None, found[1].split("/"))) if found else []
    if not names or {".", ".."} & set(names) or not text.isprintable():
        raise SotlogError(
            "a store in a bucket is named as s3://bucket/prefix. Its keys and its endpoint go "
            "into AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
        )
    return SCHEME + "/".join(names)


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _endpoint() -> str | None:
    endpoint = _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    if endpoint and not re.fullmatch(r"(https?://)?[\w.:\[\]-]+(/[\w./-]*)?", endpoint):
        raise SotlogError("AWS_ENDPOINT_URL must be like https://host:port, with no keys in it.")
    return endpoint and endpoint.rstrip("/")


@functools.lru_cache(maxsize=1)
def _connect(_environment: object) -> Any:
    try:
        from pyarrow.fs import S3FileSystem
    except ImportError as error:
        raise SotlogError(f"S3 needs pyarrow, which cannot be loaded: {error}") from None

    return S3FileSystem(
        endpoint_override=_endpoint(),
        region=_variable("AWS_REGION", "AWS_DEFAULT_REGION"),
        connect_timeout=_CONNECT_S,
        request_timeout=_SILENCE_S,
        background_writes=False,
        allow_delayed_open=True,  # A small object is then one request, and not three.
    )


@contextlib.contextmanager
def _request(verb: str, url: str) -> Iterator[tuple[Any, str]]:
    """Gives the file system and the path in it. If nothing is there, the block just ends."""
    # Keys may change between two queries, and a forked child needs connections of its own.
    variables = [(name, os.environ[name]) for name in os.environ if name.startswith("AWS_")]
    try:
        yield _connect((os.getpid(), *variables)), url.removeprefix(SCHEME)
    except OSError as error:
        if verb == "write" or not isinstance(error, FileNotFoundError):
            raise SotlogError(f"cannot {verb} {url}: {_cause(str(error))}") from None


def _cause(message: str) -> str:
    found = re.search(r"AWS Error (\w+).*? operation: (.*)", message, re.DOTALL)
    code, detail = found.groups() if found else ("", message)
    if code == "NETWORK_CONNECTION":
        reason = re.sub(r"^curlCode: \d+, |; Details.*", "", detail, flags=re.DOTALL)
        return f"the connection to {_endpoint() or 'S3'} failed: {reason}."
    # A server may quote the request that it refuses.
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        if key := os.environ.get(name):
            message = message.replace(key, f"${name}")
    return _ADVICE.get(code) or message[max(message.find("AWS Error"), 0) :]


def sizes_under(url: str) -> dict[str, int]:
    """Of all objects below it, by their paths from there."""
    with _request("list", url) as (s3, path):
        from pyarrow.fs import FileSelector

        found = s3.get_file_info(FileSelector(path, recursive=True))
        return {each.path[len(path) + 1 :]: each.size for each in found if each.is_file}
    return {}


def read(url: str) -> bytes | None:
    """None if there is no such object."""
    with _request("read", url) as (s3, path), s3.open_input_file(path) as file:
        content: bytes = file.read()
        if len(content) != file.size():  # It was replaced between the two requests.
            raise OSError("it has changed meanwhile. Try again.")
        return content
    return None


def write(url: str, content: bytes) -> None:
    """The object appears whole or not at all."""
    with _request("write", url) as (s3, path), s3.open_output_stream(path, None) as file:
        file.write(content)


def delete(url: str) -> None:
    with _request("delete", url) as (s3, path):
        s3.delete_file(path)


def delete_under(url: str) -> None:
    with _request("delete", url) as (s3, path):
        s3.delete_dir(path)


def in_parallel(job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The first error or Ctrl-C drops the jobs that have not begun."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(job, items))
