"""The lines of a journal segment. Each is one JSON value.

    header   {"host": ..., "local": ..., "locked": ..., "boot": ..., "pids": ...}
    event    [seq, time_ns, thread, step, call, depth, "kind", {fields}]
    log      [seq, time_ns, thread, step, call, depth, site, {fields}, "message"]
    site     [null, null, null, null, null, null, site, {what all its log calls share}]
    trailer  {"closed": true}

A log line names a numbered site to keep it short. Every segment defines the sites it uses.
The message is a string or null, so a log line can be told by not ending in `}]`.
"""

from typing import NamedTuple

TRAILER = b'{"closed":true}\n'
# Added to the depth during a backward pass. A place of its own would lengthen every line.
IN_BACKWARD = 1 << 16


class Stamp(NamedTuple):
    """The part of a record after `seq`."""

    time_ns: int
    thread: int | None
    step: int | None
    call: int | None
    depth: int


class Header(NamedTuple):
    host: str
    # Whether the segment was written to a disk of the writer's own machine.
    local: bool
    # Whether the writer holds a lock on it.
    locked: bool
    # The running kernel, since two machines may have one name, and its space of pids.
    boot: str | None = None
    pids: str | None = None


class Site(NamedTuple):
    """The columns of `logs` that are the same for every call from one place."""

    source: str | None
    logger: str | None
    level: str | None
    verbosity: int | None
    file: str | None
    line: int | None
    function: str | None
    traced: bool = False
