"""Outlives a MindSpore process, for the last lines of its log and its raw files.

`sotlog.adapters.mindspore.standby` starts it.
"""

import json
import os
import shutil
import sys


def _rescue(data: bytes, page: bytes, pid: int) -> None:
    # Imported late, since nearly every process ends in good order.
    from sotlog import boot
    from sotlog.adapters.mindspore.rows import decoded, show, store
    from sotlog.logtext.mindspore.console import Verbosity
    from sotlog.logtext.mindspore.records import split
    from sotlog.recording.recorder import Recording
    from sotlog.recording.session import session

    was_muted, verbosity = page[0], Verbosity(*json.loads(page[1:].partition(b"\n")[0]))
    records = list(filter(verbosity.writes, split(decoded(data))))
    if was_muted:
        show(records, verbosity)
    boot.start()
    if records and session.run:
        recording = Recording(session.run, pid)
        store(recording, records, None, None, 0)
        recording.output.close()


def main(log_file: int, lifeline: int, page: int, pid: int, scratch: str) -> None:
    was_dismissed = os.read(lifeline, 1)
    shutil.rmtree(scratch, ignore_errors=True)
    with open(log_file, "rb") as unread:
        if not was_dismissed and (data := unread.read()):
            _rescue(data, os.pread(page, os.fstat(page).st_size, 0), pid)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
