import argparse
import collections
import dataclasses
import datetime
import enum
import json
import math
import pathlib
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotlog

log = sotlog.get_logger("values")


class Colour(enum.Enum):
    RED = "red"


class Hostile:
    def __repr__(self):
        raise RuntimeError


class LogsItself:
    def __repr__(self):
        log.debug("in repr", me=self)
        return "itself"


class BrokenDict(dict):
    def items(self):
        raise OSError


@dataclasses.dataclass
class Config:
    lr: float
    password: str


def circular():
    items = [1]
    items.append(items)
    return items


CASES = [
    (math.nan, "NaN"),
    (math.inf, "Infinity"),
    ([None, -math.inf], [None, "-Infinity"]),
    (None, None),
    ("null", "null"),
    (2**200, 2**200),
    (-(2**63) - 1, -(2**63) - 1),
    ({1: "a", "1": "b", (2, 3): None}, {"1": "a", "1'": "b", "(2, 3)": None}),
    ("lone \ud800 and \0 and 汉字", "lone \\ud800 and \0 and 汉字"),
    (b"\xff", "b'\\xff'"),
    (ValueError("bad"), "ValueError: bad"),
    (np.float32(0.5), 0.5),
    (np.float64("nan"), "NaN"),
    (np.int64(7), 7),
    (np.bool_(True), True),
    (np.array([[1.0, np.nan]]), [[1.0, "NaN"]]),
    (np.zeros((100, 3), "int8"), {"shape": [100, 3], "dtype": "int8"}),
    (Hostile(), "<Hostile: repr raised RuntimeError>"),
    (BrokenDict(a=1), "<BrokenDict: reading it raised OSError>"),
    (circular(), [1, "<circular reference>"]),
    ({3}, [3]),
    (["x.py", "--api-key", "k"], ["x.py", "--api-key", "***"]),
    ([("Authorization", "k")], [["Authorization", "***"]]),
    ({"token": [1, 2], "pred_token": "a"}, {"token": [1, 2], "pred_token": "a"}),
    (Colour.RED, "red"),
    (pathlib.PurePosixPath("a/b"), "a/b"),
    (datetime.date(2020, 1, 2), "2020-01-02"),
    (Config(0.1, "abc"), {"lr": 0.1, "password": "***"}),
    (argparse.Namespace(token="abc", n=1), {"token": "***", "n": 1}),
    (collections.namedtuple("Point", "x y")(1, 2), {"x": 1, "y": 2}),
]


def test_awkward_values(live):
    # Three times, so that each also meets the path for lines that were seen before.
    for value, _ in CASES * 3:
        log.info("value", v=value)
    assert [fields["v"] for fields in live.fields()] == [expected for _, expected in CASES] * 3


def test_nan_after_numbers_and_nones_is_still_nan(live):
    for loss in (0.5, 0.25, None, None, math.nan, 0.125):
        log.info("step", loss=loss)
    losses = live.column("SELECT (fields ->> 'loss')::DOUBLE FROM logs")
    assert list(map(str, losses)) == ["0.5", "0.25", "None", "None", "nan", "0.125"]


def test_a_later_change_does_not_change_the_event(live):
    items, array = [1], np.zeros(1)
    log.info("before", items=items, array=array)
    items.append(2)
    array[0] = 9
    assert live.fields() == [{"items": [1], "array": [0.0]}]


def test_a_long_integer_stays_a_number_on_every_path(live):
    log.info("big", n=10**4000)
    sotlog.emit("log", fields={"n": 10**4000, "password": "x"})
    assert [fields["n"] for fields in live.fields()] == [10**4000] * 2


@pytest.mark.parametrize("levels", [100, 5000])
def test_deep_nesting_is_marked(live, levels):
    nested = []
    for _ in range(levels):
        nested = [nested]
    log.info("deep", v=nested)
    assert "<cut: nested too deeply>" in live.column("SELECT fields FROM logs")[0]


def test_a_repr_that_logs(live):
    log.info("outer", v=LogsItself())
    assert live.fields() == [{"me": "<LogsItself>"}, {"v": "itself"}]


def test_a_line_longer_than_the_mapped_window(live):
    log.info("long", text="ab" * 10_000_000)
    log.info("after")
    assert live.column("SELECT length(fields ->> 'text') FROM logs") == [20_000_000, None]


def test_json_values_come_back_as_they_were(live):
    # Without letters, nothing looks like a secret.
    text = st.text(st.characters(codec="utf-8", exclude_characters=string.ascii_letters + "@"))
    leaves = st.none() | st.booleans() | st.integers() | text
    leaves |= st.floats(allow_nan=False, allow_infinity=False)
    logged = []

    @given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(text, inner)))
    def send(value):
        log.info("value", v=value)
        logged.append({"v": value})

    send()
    assert json.dumps(live.fields()) == json.dumps(logged)
