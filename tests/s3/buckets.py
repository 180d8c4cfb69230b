"""A prefix in a test server's bucket, and runs to push there."""

import os
import shutil

import sotlog
from sotlog.core import layout
from sotlog.storage.summary import describe_tables, read_summary, write_summary
from tests.harness import ROOT

STORED = ROOT / "tests/formats/v1"
EVENTS = "SELECT run_id, process, seq, kind, summary FROM events ORDER BY ALL"


class Prefix:
    def __init__(self, server):
        self.server, self._client = server, server.client
        self._key = f"team/{os.urandom(4).hex()}/"
        self.url = f"s3://runs/{self._key[:-1]}"

    def paths(self):
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket="runs", Prefix=self._key
        )
        keys = [each["Key"] for page in pages for each in page.get("Contents", ())]
        return sorted(key.removeprefix(self._key) for key in keys if not key.endswith("/"))

    def path(self, start, end):
        (found,) = [path for path in self.paths() if path.startswith(start) and path.endswith(end)]
        return found

    def get(self, path):
        return self._client.get_object(Bucket="runs", Key=self._key + path)["Body"].read()

    def put(self, path, content):
        self._client.put_object(Bucket="runs", Key=self._key + path, Body=content)

    def delete(self, path):
        self._client.delete_object(Bucket="runs", Key=self._key + path)

    def flip_a_bit(self, path):
        content = bytearray(self.get(path))
        content[len(content) // 2] ^= 1
        self.put(path, bytes(content))

    def copy_down(self, folder):
        for path in self.paths():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(self.get(path))
        return folder


def rows(store, text=EVENTS, run=()):
    return [tuple(row.values()) for row in sotlog.open(store).query(text, run).to_pylist()]


def push(store, prefix, *runs, **options):
    """Each run's outcome, and how many files were sent."""
    pushed = sotlog.open(store).push(prefix.url, runs, **options)
    return [(row["outcome"], row["files"]) for row in pushed]


def add_segment(folder, pid, tables=("logs",)):
    """Another process of the run, with those tables of a recorded one."""
    (recorded,) = STORED.glob("sealed/tables/*")
    segment, summary = folder / f"tables/{pid}-abcd.00000", read_summary(recorded)
    segment.mkdir(parents=True)
    for table in tables:
        shutil.copy(recorded / f"{table}.parquet", segment)
    events = {table: summary["tables"][table]["events"] for table in tables}
    summary |= {"tables": describe_tables(segment, events), "last_seq": sum(events.values()) - 1}
    write_summary(segment, summary | {"manifest": layout.read_manifest(folder)})
    return segment


def small_run(store, run_id, name=None, started_ns=1, pids=(1,), tables=("logs",)):
    folder = layout.run_folder(store, run_id)
    layout.create_run(folder, layout.Manifest(run_id, name, started_ns))
    for pid in pids:
        add_segment(folder, pid, tables)
    return folder
