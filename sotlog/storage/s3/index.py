"""The records that make pushed runs visible. Each has the summaries of all segments of its run.

A record's name has the run's manifest, so one listing finds any run. Records never change: a
push adds one and deletes those that it has taken in. Two pushes at once leave two, of which
readers take the union, so this needs no lock and no conditional write.
"""

import base64
import collections
import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.core.layout import Manifest
from sotlog.storage.damage import Damage
from sotlog.storage.s3 import objects
from sotlog.storage.stored import StoredRun
from sotlog.storage.summary import Summary

INDEX = "_runs"

_REMOVED = "=removed"
_RECORD = re.compile(
    rf"(?P<folder>{layout.PLAIN_ID.pattern})=(?P<started>\d+)"
    r"=(?P<generation>\d+)-[0-9a-f]+=(?P<label>[\w-]*)"
)
# Servers that keep objects as files allow 255 bytes for a name.
_LONGEST_LABEL = 140
_RELISTINGS = 10


class Contents(NamedTuple):
    segments: dict[str, Summary]
    # The records that were read, which may be later ones than were listed.
    records: tuple[str, ...]
    damaged: list[str]


def store_of(folder: str) -> str:
    return folder.rpartition("/")[0]


def tombstone_of(folder: str) -> str:
    """While it is there, the run is being deleted and is not visible."""
    store, _, name = folder.rpartition("/")
    return f"{store}/{INDEX}/{name}{_REMOVED}"


class Index:
    """One listing of a store."""

    def __init__(self, store: str) -> None:
        names = sorted(objects.sizes_under(f"{store}/{INDEX}"))
        ended = (name.removesuffix(_REMOVED) for name in names if name.endswith(_REMOVED))
        self.being_removed = {
            f"{store}/{name}" for name in filter(layout.PLAIN_ID.fullmatch, ended)
        }
        # By the URL of the run's folder, oldest first.
        self.records: dict[str, tuple[str, ...]] = collections.defaultdict(tuple)
        for found in filter(None, map(_RECORD.fullmatch, names)):
            self.records[f"{store}/{found['folder']}"] += (f"{store}/{INDEX}/{found[0]}",)

    def runs(self, on_damage: Callable[[Damage], object]) -> list[StoredRun]:
        folders = [folder for folder in self.records if folder not in self.being_removed]
        manifests = {folder: _manifest_in_name(self.records[folder][-1]) for folder in folders}
        unlabelled = [folder for folder in folders if not manifests[folder]]
        for folder, manifest in zip(
            unlabelled, objects.in_parallel(manifest_in, unlabelled), strict=True
        ):
            manifests[folder] = manifest
            if not manifest:
                problem = "is missing or damaged. Its folder is passed over."
                on_damage(Damage(f"{folder}/{layout.MANIFEST}", problem))
        return [StoredRun(f, m, self.records[f]) for f, m in manifests.items() if m]


def _fields(record: str) -> dict[str, str]:
    found = _RECORD.fullmatch(record.rpartition("/")[2])
    return found.groupdict() if found else {}


def _label(manifest: Manifest, folder_name: str) -> str:
    """Empty if it would be too long, and then the run's manifest has to be read."""
    names = [manifest.run, *[manifest.run_id] * (manifest.run_id != folder_name)]
    label = base64.urlsafe_b64encode(json.dumps(names).encode()).decode().rstrip("=")
    return label if len(label) <= _LONGEST_LABEL else ""


def _manifest_in_name(record: str) -> Manifest | None:
    fields = _fields(record)
    try:
        name, *run_id = json.loads(base64.urlsafe_b64decode(fields["label"] + "=="))
    except (ValueError, TypeError):
        return None
    return Manifest(run_id[0] if run_id else fields["folder"], name, int(fields["started"]))


def manifest_in(folder: str) -> Manifest | None:
    """None if it is missing or damaged."""
    stored = layout.verified(objects.read(f"{folder}/{layout.MANIFEST}") or b"")
    return Manifest(*(stored[name] for name in Manifest._fields)) if stored else None


def is_record_of(record: str, manifest: Manifest) -> bool:
    fields = _fields(record)
    expected = str(manifest.started_ns), _label(manifest, fields["folder"])
    return (fields["started"], fields["label"]) == expected


def current_records(run: StoredRun) -> tuple[str, ...]:
    index = Index(store_of(run.folder))
    records = [each for each in index.records[run.folder] if is_record_of(each, run.manifest)]
    if not records or run.folder in index.being_removed:
        raise SotlogError(f"{run.folder} has been deleted meanwhile.")
    return tuple(records)


def _segments_in(content: bytes, run: StoredRun) -> dict[str, Summary] | None:
    record: Any = layout.verified(content)
    if not record:
        return None
    layout.check_format(record["format"], run.folder)
    segments: dict[str, Summary] = record["segments"]
    # These names become paths on the reader's disk.
    tables = (table for summary in segments.values() for table in summary["tables"])
    is_plain = all(map(layout.is_segment, segments)) and all(map(str.isidentifier, tables))
    return segments if is_plain and Manifest(*record["manifest"]) == run.manifest else None


def read_contents(run: StoredRun) -> Contents:
    records = run.records
    for _ in range(_RELISTINGS):
        found = Contents({}, records, [])
        for record in records:
            if (content := objects.read(record)) is None:
                break  # A push has replaced it since the listing.
            if (segments := _segments_in(content, run)) is None:
                found.damaged.append(record)
            found.segments.update(segments or {})
        else:
            return found
        records = current_records(run)
    raise SotlogError(f"{run.folder} is listed, but its record cannot be read. Try again.")


def commit(run: StoredRun, segments: dict[str, Summary]) -> None:
    """Make the run visible with these segments, in place of its `records`."""
    store, _, name = run.folder.rpartition("/")
    # It sorts after those that it replaces, so a listing in pages cannot miss both.
    generation = max((int(_fields(each)["generation"]) for each in run.records), default=0) + 1
    version = f"{generation:06}-{os.urandom(4).hex()}"
    key = "=".join((name, str(run.manifest.started_ns), version, _label(run.manifest, name)))
    record = {"format": layout.FORMAT_VERSION, "manifest": run.manifest, "segments": segments}
    objects.write(f"{store}/{INDEX}/{key}", layout.signed(record).encode())
    for replaced in run.records:
        objects.delete(replaced)
