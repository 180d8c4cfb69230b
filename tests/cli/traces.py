"""Reads a trace, and holds it to the Trace Event Format as Perfetto's importer takes it."""

import collections
import gzip
import json


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def read_trace(path):
    """Its slices and instants, each with its `process`, `track`, `end` and `parents` by name."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    metadata, tracks = {}, collections.defaultdict(list)
    for event in json.loads(content, parse_constant=_refuse)["traceEvents"]:
        assert isinstance(event["name"], str)
        assert isinstance(event["args"], dict)
        # Perfetto keeps ids in 32 bits, and 0 is the kernel's idle thread.
        assert all(0 < event[key] < 2**31 for key in ("pid", "tid") if key in event)
        if event["ph"] == "M":
            what, _, key = event["name"].partition("_")
            assert type(event["args"][key]) is {"name": str, "sort_index": int}[key]
            owner = event[{"process": "pid", "thread": "tid"}[what]]
            assert (event["name"], owner) not in metadata
            metadata[event["name"], owner] = event["args"][key]
        else:
            assert type(event["ts"]) is int
            assert event["dur"] >= 0 if event["ph"] == "X" else event["ph"] + event["s"] == "it"
            tracks[event["pid"], event["tid"]].append(event)

    def position(track):
        return metadata["process_sort_index", track[0]], metadata["thread_sort_index", track[1]]

    found = []
    for pid, tid in sorted(tracks, key=position):
        stack = []
        # At equal times the file's order stands, so a parent has to be there first.
        for event in sorted(tracks[pid, tid], key=lambda event: event["ts"]):
            end = event["ts"] + event.get("dur", 0)
            while stack and stack[-1]["end"] <= event["ts"]:
                stack.pop()
            assert not stack or end <= stack[-1]["end"], f"{event} overlaps {stack[-1]}"
            names = {
                "process": metadata["process_name", pid],
                "track": metadata["thread_name", tid],
            }
            stack.append(event | names | {"end": end, "parents": [item["name"] for item in stack]})
            found.append(stack[-1])
    return found
