"""The parsers of MindSpore's log, on records in the form that 2.10 writes."""

import datetime
from pathlib import PurePath

import pytest

from sotlog.logtext.mindspore import cache, guards, prints
from sotlog.logtext.mindspore.breaks import first_sentence, parse_break
from sotlog.logtext.mindspore.captures import CodeName, Reader
from sotlog.logtext.mindspore.console import Verbosity
from sotlog.logtext.mindspore.records import split
from sotlog.logtext.mindspore.timings import parse_timings
from sotlog.logtext.mindspore.values import with_hashed_values, without_values

TAG = "(type:1,specialize:1,recurse:-1)"
NAMES = guards.Names(["x", "option"])


def record(function, body, level="DEBUG", module="PI", millis=0):
    clock = f"2026-03-01-10:00:00.{millis:03}.000"
    [parsed] = split(f"[{level}] {module}(7,7f18,python):{clock} [a/b.cc:9] {function}] {body}\n")
    return parsed


def entering(name, line):
    return record("TraceRun", f"[trace_source] Trace func start: '{name}' 0x55 at \"t.py:{line}\"")


def leaving(name, line):
    return record("TraceRun", f"[trace_source] Trace func end: '{name}' 0x55 at \"t.py:{line}\"")


def at(line):
    return record("DoByteCode", f"[trace_source] Trace source: t.py:{line}")


def break_text(reason, source, *lines):
    stack = "".join(f"In file t.py:{line}\n    {source}\n" for line in lines)
    return (
        f"[graph_break] \nGraph break at: In file t.py:{lines[-1]}\n    {source}\n\n"
        f"Reason: {reason}\n\nFrom user code:\n{stack}"
    )


def stopping(*lines):
    return record("StopTraceAt", break_text("Unsupported function", "x.asnumpy()", *lines))


def capture_of(*records):
    reader = Reader()
    assert [reader.feed(item) for item in records] == [None] * len(records)
    return reader.feed(record("JitCompile", "[guard] \ngenerated guard at <code object f>\nlist"))


def test_native_and_python_records_are_split_without_loss():
    text = (
        "[WARNING] PI(5584,7f18b5,python):2026-03-01-10:00:01.860.363 [a/graph.cc:588] Guard] one\n"
        "[[1. 2.]]\n"
        "[WARNING] ME(64:1397,MainProcess):2026-03-01-10:00:02.760.000 [graph/api.py:168] two\n"
    )
    native, python = split(text)
    assert native[:6] == ("WARNING", "PI", "a/graph.cc", 588, "Guard", 5584)
    assert native.body == "one\n[[1. 2.]]"
    assert (python.function, python.body) == (None, "two")
    assert native.printed + python.printed == text
    second = int(datetime.datetime(2026, 3, 1, 10, 0, 1).timestamp())
    assert native.time_ns == second * 10**9 + 860_363_000


@pytest.mark.parametrize(
    ("item", "wish"),
    [
        (record("Save", "saved", "INFO", "PIPELINE"), {"pipeline": 1}),
        (record("Time", "[PROF]", "V1", "PIPELINE"), {"vlog_from": 1, "vlog_to": 1}),
        (record("JitCompile", "[guard] list"), {"tokens": "graph_break, guard"}),
        (record("CodeHook", "[recompiles] f"), {"tokens": "recompiles_verbose"}),
        (record("KeyFinderSkipModule", "forbidden", "ERROR"), {"tokens": "all"}),
    ],
)
def test_a_record_that_sotlog_asked_for_is_shown_only_if_the_user_did_too(item, wish):
    default = Verbosity(pipeline=2, vlog_from=0, vlog_to=0, tokens="", threshold=0)
    assert not default.writes(item)
    assert default._replace(**wish).shows(item)


def test_the_console_threshold():
    verbosity = Verbosity(pipeline=1, vlog_from=0, vlog_to=0, tokens="", threshold=1)
    shown = [verbosity.shows(record("f", "text", level)) for level in ("INFO", "WARNING", "ERROR")]
    assert shown == [False, True, True]


@pytest.mark.parametrize(
    ("reason", "source", "category"),
    [
        ("Data-dependent conditional control flow is not supported", "if x:", "control_flow"),
        ("Unsupported function", "y = x.asnumpy()", "host_read"),
        ("Trace function call failed", "y = max(float(x), 1)", "host_read"),
        ("Unsupported function", "y = x.to_float(dtype)", "unsupported_call"),
        ("Unsupported function", "print(x, file=log)", "side_effect"),
        ("A reason from a later version", "y = x.asnumpy()", "other"),
    ],
)
def test_breaks(reason, source, category):
    stop = parse_break(break_text(reason, source, 25, 15))
    assert stop == (reason, [("t.py", 25), ("t.py", 15)], [source, source], True)
    assert stop.category == category


def test_a_reason_is_the_same_in_every_run():
    message = "Cannot add <A at 0x7f18b5697b80> to Tensor(shape=[1], dtype=Int8, value=[7]). See"
    assert first_sentence(message) == "Cannot add <A> to Tensor(shape=[1], dtype=Int8, value=...)."


def test_a_capture_has_its_calls_and_the_frames_of_its_break():
    capture = capture_of(
        *(entering("f", 10), at(11), entering("fine", 1), at(2), leaving("fine", 1)),
        *(at(12), entering("peek", 4), at(5), leaving("peek", 4), stopping(12, 5)),
        leaving("f", 10),
        record("SaveCompiledGraph", "Save compiled func graph(f) phase(key)!", "INFO", "PIPELINE"),
    )
    calls = [(call.code.name, call.called_at, call.broke_at) for call in capture.calls]
    assert calls == [("fine", 11, None), ("peek", 12, 5)]
    assert (capture.root.broke_at, capture.phases, capture.guards) == (12, ["key"], "list")


def test_what_is_traced_after_the_last_break_is_no_part_of_the_capture():
    capture = capture_of(
        *(entering("f", 10), at(11), record("EvalValue", "Eval failed reason: old"), stopping(11)),
        *(at(12), entering("kept", 1), leaving("kept", 1), at(13), stopping(13)),
        *(at(14), entering("dropped", 4), leaving("dropped", 4), leaving("f", 10)),
    )
    assert [call.code.name for call in capture.calls] == ["kept"]
    assert (capture.root.broke_at, capture.stop_detail) == (13, None)


@pytest.mark.parametrize("name", ["f", "3I.0R.f", "10I.0R.38B.f", "0R.<compile[1]>1I.48B.f"])
def test_generated_names(name):
    assert CodeName(name, "t.py", -1).source_name == "f"


def tensor(*shape):
    sizes = "".join(f"{{shape_[{axis}]:{size}}}" for axis, size in enumerate(shape))
    return f"{{tensor:{{tid_:43}}{{data_type_:Float32}}{{shape_str:{sizes}}}}}{TAG}"


def guard(slot, value):
    return f"EqGuard(var:f_localsplus[{slot}] == {value})"


def facts(*values):
    text = "".join(f"  guard [0x7f] 5 [{guard(*item)} ]\n" for item in enumerate(values))
    return list(guards.parse_guards(text, NAMES))


def failure(slot, expected, given):
    text = f"Guard check fail: \n{guard(slot, expected)} \nv.s.\n{given}"
    return guards.parse_failure(text, NAMES)


def test_guards_read_as_the_user_would_write_them():
    assert [
        (fact.expression, fact.cause) for fact in facts(tensor(2, 3), f"{{intVar_:2}}{TAG}")
    ] == [
        ("x.dtype == float32", "dtype"),
        ("x.shape == [2, 3]", "shape"),
        ("option == 2", "value"),
    ]


@pytest.mark.parametrize(
    ("expected", "given", "values"),
    [
        ("{strVal_:add}", "str(0x7f): sub == {strVal_:}", ["'add'", "'sub'"]),
        ("{floatVar_:0.500000}", "float(0x7f): 1e-07 == {floatVar_:0.000000}", ["0.5", "1e-07"]),
        ("{boolVar_:1}", "bool(0x7f): False == {boolVar_:0}", ["True", "False"]),
    ],
)
def test_a_failed_guard_has_the_exact_new_value(expected, given, values):
    assert [fact.value for fact in failure(1, expected + TAG, given + TAG)] == values


def test_the_cause_comes_from_the_version_that_came_nearest():
    one, seven = f"{{intVar_:1}}{TAG}", f"{{intVar_:7}}{TAG}"
    earlier = [facts(tensor(2), one), facts(tensor(5), one)]
    logged = failure(0, tensor(2), f"Tensor(0x7f): [1.] == {tensor(5)}")
    was, now = guards.nearest_failure(earlier, facts(tensor(5), seven), logged)
    assert (was.subject, was.value, now.value) == ("option", "1", "7")


CONTENTS = [
    "Mul(%1, Tensor(shape=[2, 1], dtype=Float32, value=\n[[ 4242.]\n [ 1.]])) attrs",
    "f(InterpretedObject[PythonObject(type: <class 'C'>, value: C(a=f(1), b=4242))]) attrs",
    "Value: PythonObject(type: <class 'numpy.ndarray'>, value: [4242. 1.]), Shape: attrs",
    '("__index0_PythonObject_0x28_type_0x2c_0x20_value_0x3a_0x20_0x5b_4242_0x5d_0x29__") attrs',
]


@pytest.mark.parametrize("text", CONTENTS)
def test_contents_are_taken_out_and_what_follows_stays(text):
    for cleaned in (without_values(text), with_hashed_values(text)):
        assert "4242" not in cleaned
        assert cleaned.endswith("attrs")
    assert with_hashed_values(text) != with_hashed_values(text.replace("4242", "4243"))


def test_numbers_and_elided_tensors_stay_in_a_graph():
    text = "Tensor(shape=[], dtype=Int8, value=2), Tensor(shape=[99], dtype=Int8, value=[...])"
    assert with_hashed_values(text) == text


def test_the_hash_of_an_object_ignores_its_address():
    text = "[PythonObject(type: <class 'C'>, value: <C object at 0x7f7470527550>)]"
    assert with_hashed_values(text) == with_hashed_values(text.replace("7550", "1230"))


def test_what_failed_a_guard_is_taken_out():
    text = f"Guard check fail:\n{guard(1, '{strVal_:old}' + TAG)}\nv.s.\nstr(0x7f): new == {{}}"
    assert without_values(text) == text.replace("old", "...").replace("new", "...")


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("Use the compilation cache and execute the backend actions only.", (True, None)),
        ("Open the hash file cache/compile_dependency.hash failed.", (False, cache.EMPTY)),
        ("The compilation dependency files are changed.", (False, cache.SOURCE_CHANGED)),
        ("Check the consistency of dependency files hash failed.", (False, None)),
    ],
)
def test_cache_lookups(body, outcome):
    unrelated = record("GetInstance", "CommManager instance for CPU not found", "WARNING")
    assert cache.parse_lookup([unrelated]) is None
    assert cache.parse_lookup([unrelated, record("Load", body, "WARNING")])[:2] == outcome


def test_a_pass_is_the_parent_of_those_that_it_spans():
    ends = [("parse", 10, 10), ("inline", 15, 4), ("cse", 19, 3), ("optimize", 20, 9.5)]
    records = [
        record("Time", f"[MsProfile] [status] {name} costs {took} msec.", "V1", millis=end)
        for name, end, took in ends
    ]
    assert parse_timings(records) == [
        ("parse", None, 10),
        ("inline", "optimize", 4),
        ("cse", "optimize", 3),
        ("optimize", None, 9.5),
    ]


def test_saved_files_are_grouped_by_graph():
    names = [
        *("00_bootstrap_0000.ir", "01_type_inference_0001.ir"),  # This compile failed.
        *("graph_before_compile_0002.ir", "30_validate_0003.ir", "graph_build_0_0004.ir"),
        *("hwopt_cpu_0005.ir", "graph_build_1_0006.ir", "33_execute_0007.ir", "01_execute_0008.ir"),
    ]
    assert [list(stages) for stages in prints.stages_by_graph(map(PurePath, sorted(names)))] == [
        ["bootstrap", "type_inference"],
        ["traced", "validate", "backend", "backend_1", "execute"],
        ["execute"],
    ]
