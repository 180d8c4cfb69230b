"""Runs of numbered log calls, and the query that counts them."""

import pytest

PLAIN_WRITES = "from sotlog.journal import filesystem; filesystem._MAPPABLE.clear()"
MAPPED_AND_PLAIN = pytest.mark.parametrize("setup", ["", PLAIN_WRITES], ids=["mapped", "plain"])
SMALL_SEGMENTS = "from sotlog.recording import output; output.SEGMENT_BYTES = 1 << 20"
NUMBERS = """
    SELECT count(*), count(DISTINCT n), max(n) + 1
    FROM (SELECT (fields ->> 'n')::INT AS n FROM logs WHERE message = 'tick')
"""


def orphan(project, events=20):
    """A journal whose process died."""
    project.record(f"""
        import os, sotlog
        for n in range({events}):
            sotlog.get_logger().info("tick", n=n)
        os._exit(0)
    """)
    (journal,) = project.journals()
    return journal
