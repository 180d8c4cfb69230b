"""Values past the limits, in children that may use little more memory than the values take."""

import json

import pytest

from sotlog.recording.limits import EVENT, IR_EVENT
from tests.unit.test_pir import PROGRAM

PRELUDE = """
import collections.abc, dataclasses, itertools, logging, resource
import numpy, structlog, sotlog

class Endless(collections.abc.Mapping):
    __iter__ = lambda self: itertools.count()
    __getitem__ = lambda self, key: key
    __len__ = lambda self: 0

def doubled(make):
    nest = 1
    for _ in range(60):
        nest = make(nest)
    return nest

def pair_of_objects(item):
    pair = numpy.empty(2, object)
    pair[0] = pair[1] = item
    return pair

@dataclasses.dataclass
class Box:
    held: object

def raised(value):
    try:
        try:
            raise KeyError(value)
        except KeyError:
            raise ValueError(value)
    except ValueError as error:
        return error

log = sotlog.get_logger()
logging.basicConfig(handlers=[logging.NullHandler()])
structlog.configure([lambda *_: ""], logger_factory=structlog.ReturnLoggerFactory())
log.info("first")

def allow_little_more_memory(megabytes=400):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), resource.RLIM_INFINITY))
"""
ROUTES = {
    "field": "log.info('route', v=value, after=7)",
    "message": "log.info(value, after=7)",
    "argument": "log.info('%s %d', value, 7, after=7)",
    "verbose": "log.v(0, '{!r}', value, after=7)",
    "exception": "log.info('route', exc_info=raised(value), after=7)",
    "logging": "logging.warning('%s', value, extra={'after': 7})",
    "structlog": "structlog.get_logger().info('route', v=value, after=7)",
    "emit": "sotlog.emit('log', fields={'v': value, 'after': 7})",
    "span": "with sotlog.span('route', v=value, after=7): pass",
}
# Those that fill the whole limit take long to store, and go only some ways.
VALUES = {
    "'word ' * 200_000_000": ROUTES,
    "bytes(10**9)": ROUTES,
    "[0] * 100_000_000": ROUTES,
    "1 << 10**8": ROUTES,
    "['word ' * 100_000] * 1_000_000": ("field", "argument"),
    "doubled(lambda x: [x, x])": ("field", "argument", "exception", "span"),
    "Box(doubled(lambda x: {'a': x, 'b': x}))": ("message",),
    "doubled(pair_of_objects)": ("field",),
    "Endless()": ("structlog", "logging"),
}
EVENTS = """
    SELECT concat(message, fields) AS text, fields ->> 'after' AS after FROM logs
    WHERE message IS DISTINCT FROM 'first'
    UNION ALL SELECT fields::TEXT, fields ->> 'after' FROM spans
"""


def record(project, *lines):
    source = "\n".join([PRELUDE, *lines])
    assert project.record(source, OPENBLAS_NUM_THREADS=1).stderr == ""


@pytest.mark.parametrize("value", VALUES)
def test_a_huge_value_is_cut_and_marked_and_its_neighbours_stay(project, value):
    calls = [ROUTES[route] for route in VALUES[value]]
    record(project, f"value = {value}", "allow_little_more_memory()", *calls)
    rows = project.tuples(f"SELECT '<cut: ' IN text, after, length(text) FROM ({EVENTS})")
    assert [row[:2] for row in rows] == [(True, "7")] * len(calls)
    assert max(row[2] for row in rows) < 1.1 * EVENT.characters


def test_what_just_fits_is_whole(project):
    record(
        project,
        f"log.info('', t='1' * {EVENT.characters - 1})",
        f"log.info('', t=[float('nan')] * {EVENT.items - 1})",
        "log.info('%s', type('Short', (list,), {'__repr__': lambda _: 'short'})([0] * 10**6))",
        "log.info('', t=numpy.empty((10**9, 0), 'int8'))",
    )
    _, text, items, _, empty = project.fields()
    assert (len(text["t"]), items["t"]) == (EVENT.characters - 1, ["NaN"] * (EVENT.items - 1))
    assert empty["t"] == {"shape": [10**9, 0], "dtype": "int8"}
    assert "short" in project.column("SELECT message FROM logs")


def test_a_cut_print_has_no_fingerprint_and_no_ops(project):
    record(
        project,
        f"program = {json.dumps(PROGRAM)}",
        f"texts = dict(cut=program.ljust({IR_EVENT.characters + 1}),",
        f"    whole=program.ljust({EVENT.characters + 1}))",
        "for name, text in texts.items():",
        "    sotlog.emit('subgraph', name=name)",
        "    sotlog.emit('ir', subgraph=name, stage='captured', dialect='pir', text=text)",
    )
    assert project.tuples("SELECT name, op_num, fingerprint IS NULL FROM subgraphs") == [
        ("cut", None, True),
        ("whole", 3, False),
    ]
    assert project.column("SELECT DISTINCT subgraph FROM ops") == ["whole"]
    assert project.tuples("SELECT dialect, right(text, 37) FROM ir WHERE subgraph = 'cut'") == [
        ("pir (cut)", " <cut: 128,000,001 characters in all>")
    ]
