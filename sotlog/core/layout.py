"""The names of things in a store. docs/storage.md describes the format."""

import functools
import hashlib
import json
import os
import re
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from sotlog.core.errors import SotlogError
from sotlog.core.settings import DEFAULT_STORE, ONLY_LOCAL, is_url

FORMAT_VERSION = 1
MANIFEST = "run.json"
MANIFEST_DRAFT = f".{MANIFEST}-"
JOURNAL = "journal"
JOURNAL_SUFFIX = ".jsonl"
TABLES = "tables"
SUMMARY = "_summary.json"
# What the manifest of a run that is being deleted is renamed to.
TOMBSTONE = ".removed"

PLAIN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_SEGMENT = re.compile(r"((?:r(\d+)-)?(\d+)-[0-9a-f]+)\.\d+")


class NewerFormatError(SotlogError):
    pass


class Manifest(NamedTuple):
    run_id: str
    run: str | None
    started_ns: int


class SegmentName(NamedTuple):
    """Who wrote a segment. It stands in the name, so it survives damage to the content."""

    process: str
    rank: int | None
    pid: int


def store_name(given: str | os.PathLike[str] | None) -> str:
    return os.fspath(given or os.environ.get("SOTLOG_DIR", "").strip())


def named_store(given: str | os.PathLike[str] | None) -> Path | None:
    if is_url(name := store_name(given)):
        raise SotlogError(f"the store cannot be a URL here: {ONLY_LOCAL}.")
    return Path(name).expanduser().absolute() if name else None


def nearest_store() -> Path | None:
    stores = (folder / DEFAULT_STORE for folder in (Path.cwd(), *Path.cwd().parents))
    return next(filter(Path.is_dir, stores), None)


def run_folder(store: Path, run_id: str) -> Path:
    """The folder of a run. No id can name a place outside the store."""
    if PLAIN_ID.fullmatch(run_id):
        return store / run_id
    return store / hashlib.sha256(run_id.encode()).hexdigest()[:32]


def new_process_name(rank: int | None, pid: int) -> str:
    # The random part tells apart equal pids on different hosts.
    prefix = "" if rank is None else f"r{rank}-"
    return f"{prefix}{pid}-{os.urandom(4).hex()}"


def journal_path(folder: Path, segment: str) -> Path:
    return folder / JOURNAL / (segment + JOURNAL_SUFFIX)


def segment_name(process: str, index: int) -> str:
    return f"{process}.{index:05}"


def writer_of(segment: str) -> SegmentName:
    match = _SEGMENT.fullmatch(segment)
    if not match:
        raise ValueError(f"{segment} is not the name of a segment")
    return SegmentName(match[1], int(match[2]) if match[2] else None, int(match[3]))


def is_segment(name: str) -> bool:
    return bool(_SEGMENT.fullmatch(name))


def belongs_to_segment(name: str) -> bool:
    """Of an entry under JOURNAL or TABLES: a segment, or a hidden draft of one."""
    found = _SEGMENT.match(name := name.removeprefix("."))
    return bool(found and re.fullmatch(rf"{JOURNAL_SUFFIX}|\.draft-\w+|", name[found.end() :]))


def list_segments(folder: Path, part: str) -> list[str]:
    """The names of the segments under a run's JOURNAL or TABLES."""
    try:
        names = [name.removesuffix(JOURNAL_SUFFIX) for name in os.listdir(folder / part)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(filter(_SEGMENT.fullmatch, names))


def create_store(store: Path) -> None:
    store.mkdir(parents=True, exist_ok=True)
    # A folder that already holds the user's files must not be hidden from git.
    if not any(store.iterdir()):
        try:
            (store / ".gitignore").write_text("*\n")
        except OSError:
            (store / ".gitignore").unlink(missing_ok=True)
            raise


def create_run(folder: Path, manifest: Manifest) -> None:
    """Make the store and the run's folder, unless another process already has."""
    create_store(folder.parent)
    (folder / JOURNAL).mkdir(parents=True, exist_ok=True)
    if not (folder / MANIFEST).exists():
        write_manifest(folder, manifest)


def signed(record: dict[str, Any]) -> str:
    """As a line of JSON with its own checksum."""
    return json.dumps(record | {"crc32": zlib.crc32(json.dumps(record).encode())}) + "\n"


def is_intact(record: Any) -> bool:
    """Whether it is what `signed` wrote. The checksum is taken out of it."""
    is_signed = isinstance(record, dict) and "crc32" in record
    return is_signed and record.pop("crc32") == zlib.crc32(json.dumps(record).encode())


def verified(content: bytes) -> dict[str, Any] | None:
    """What was `signed`, or None if it is damaged."""
    try:
        record: dict[str, Any] = json.loads(content)
    except ValueError:
        return None
    return record if is_intact(record) else None


def check_format(version: int, folder: Path | str) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"the run in {folder} has format version {version}, and this sotlog "
            f"reads up to version {FORMAT_VERSION}. Upgrade sotlog."
        )


def manifest_text(manifest: Manifest) -> str:
    return signed({"format": FORMAT_VERSION, **manifest._asdict()})


def write_manifest(folder: Path, manifest: Manifest) -> None:
    draft = folder / (MANIFEST_DRAFT + os.urandom(4).hex())
    try:
        draft.write_text(manifest_text(manifest))
        draft.replace(folder / MANIFEST)
    finally:
        draft.unlink(missing_ok=True)


def read_manifest(folder: Path | str) -> Manifest:
    """Raises FileNotFoundError or NotADirectoryError where the folder is not a run."""
    with open(f"{folder}/{MANIFEST}", "rb", buffering=0) as file:
        return _manifest_in(file.readall(), folder)


# Selecting a run reads every manifest, and a prompt or a notebook does so again and again.
@functools.lru_cache(maxsize=100_000)
def _manifest_in(content: bytes, folder: Path | str) -> Manifest:
    try:
        stored = json.loads(content)
        check_format(stored["format"], folder)
        if not is_intact(stored):
            raise ValueError("its checksum is wrong")
        return Manifest(stored["run_id"], stored["run"], stored["started_ns"])
    except (ValueError, KeyError, TypeError) as error:
        raise SotlogError(f"{MANIFEST} in {folder} is damaged: {error}") from None
