"""Unchanged scripts on real Paddle, against what separate hooks saw in them."""

import json
import re
import shutil
from pathlib import Path

import pytest

import sotlog
from tests.harness import Project, without_noise

SCRIPTS = Path(__file__).parent / "scripts"
EXPECTED = json.loads((SCRIPTS / "expected.json").read_text())
SOT_SCRIPTS = [name for name, seen in EXPECTED.items() if seen["translations"]]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    project = Project(shutil.copytree(SCRIPTS, tmp_path_factory.mktemp("paddle") / "scripts"))
    project.outputs = {name: project.python(name, SOTLOG_RUN=name) for name in EXPECTED}
    return project


@pytest.mark.parametrize("script", EXPECTED)
@pytest.mark.core
def test_output_is_that_of_an_unrecorded_run(samples, script):
    on, off = samples.outputs[script], samples.python(script, SOTLOG=None)
    assert on.stdout == off.stdout
    assert without_noise(on.stderr) == without_noise(off.stderr)


# Paddle 3.0 breaks the other two scripts differently.
ALIKE_IN_3_0 = [
    pytest.param(
        name, marks=() if name.startswith(("unsupported", "regressed")) else pytest.mark.core
    )
    for name in SOT_SCRIPTS
]


@pytest.mark.parametrize("script", ALIKE_IN_3_0)
def test_counts(samples, script):
    (counts,) = samples.rows(
        """SELECT
        (SELECT count(DISTINCT call) FROM spans) AS calls,
        (SELECT count(*) FROM compiles) AS translations,
        (SELECT sum(cache_hits)::INT FROM spans) AS cache_hits,
        (SELECT count(*) FROM fallbacks WHERE category = 'cache_full') AS cache_full,
        (SELECT count(*) FROM fallbacks WHERE category = 'too_small') AS dropped_as_too_small,
        (SELECT sum(calls)::INT FROM subgraphs) AS subgraph_runs""",
        script,
    )
    counts["opnum_by_sir"] = dict(samples.tuples("SELECT name, op_num FROM subgraphs", script))
    assert counts == {name: EXPECTED[script][name] for name in counts}


@pytest.mark.parametrize("script", SOT_SCRIPTS)
def test_breaks_fallbacks_and_recompiles(samples, script):
    seen = EXPECTED[script]
    breaks = samples.tuples(
        "SELECT frame_line, trigger, native_type, line FROM graph_breaks", script
    )
    assert breaks == [(b["line"], b["kind"], b["cause"], b["cause_line"]) for b in seen["breaks"]]
    fallbacks = "SELECT frame_function, reason FROM fallbacks WHERE category != 'too_small'"
    assert samples.tuples(fallbacks, script) == [(f["fn"], f["message"]) for f in seen["fallbacks"]]
    terms = """
        SELECT list(expression ORDER BY version) FROM guards
        WHERE failed GROUP BY compile_id ORDER BY compile_id"""
    failed = [recompile["failed_terms"] for recompile in seen["recompiles"]]
    assert without_noise(str(samples.column(terms, script))) == without_noise(str(failed))
    assert len(samples.rows("FROM recompiles", script)) == len(failed)


@pytest.mark.core
def test_a_break_names_its_root_cause(samples):
    rows = samples.rows("FROM graph_breaks", "branchy.py")
    assert {(row["function"], row["file"], row["line"], row["category"]) for row in rows} == {
        ("forward", "branchy.py", 24, "control_flow"),
        ("clip_if_large", "branchy.py", 12, "control_flow"),
    }
    assert rows[1]["source_line"].startswith("if x.abs().max() > 2.0:")
    assert rows[1]["stack"].split("\n") == [
        "branchy.py:28 in forward",
        "branchy.py:18 in tail",
        "branchy.py:12 in clip_if_large",
    ]


def test_a_fallback_names_its_line(samples):
    assert samples.tuples("SELECT function, line, category FROM fallbacks", "unsupported.py") == [
        ("uses_locals", 25, "unsupported_code"),
        ("break_in_loop", 31, "break_in_loop"),
    ]


@pytest.mark.core
def test_a_recompile_is_blamed_on_the_nearest_version(samples):
    assert samples.tuples(
        "SELECT cause, subject, expected, actual FROM recompiles", "shapes.py"
    ) == [
        ("shape", "x.shape[0]", "2", "3"),
        ("dtype", "x.dtype", "float32", "float64"),
        ("value", "mode", "'sum'", "'mean'"),
        ("shape", "len(x.shape)", "2", "3"),
    ]


@pytest.mark.core
def test_names_are_the_users_own(samples):
    functions = "SELECT function FROM compiles UNION SELECT function FROM subgraphs ORDER BY 1"
    assert samples.column(functions, "regressed/train.py") == ["Encoder.forward", "Head.forward"]


@pytest.mark.core
def test_sources_hold_compiled_and_inlined_functions(samples):
    sources = dict(samples.tuples("SELECT function, text FROM sources", "branchy.py"))
    assert sources.keys() == {"forward", "mix", "tail", "clip_if_large"}
    assert sources["tail"] == "def tail(x):\n    return mix(clip_if_large(x))\n"


@pytest.mark.core
def test_ir_and_ops(samples):
    texts = dict(samples.tuples("SELECT dialect, text FROM ir", "clean_mlp.py"))
    assert texts["sir"].startswith("StatementIR: SIR_0")
    assert '"pd_op.gelu"' in texts["pir"]
    real_ops = """
        SELECT run, subgraph, count(*) FROM ops
        WHERE stage = 'captured' AND depth = 0
        AND op NOT LIKE 'builtin.%' AND op != 'pd_op.data' GROUP BY ALL"""
    counted = samples.tuples("SELECT run, name, op_num FROM subgraphs")
    assert sorted(samples.tuples(real_ops)) == sorted(counted)
    assert samples.rows("FROM ops WHERE op IS NULL") == []


def test_adapter_events_fit_their_schemas(samples):
    assert samples.rows("FROM unknown_events") == []
    assert samples.rows("FROM logs WHERE source = 'recorder'") == []
    assert samples.column("SELECT value FROM settings WHERE key = 'paddle'", "shapes.py") == [
        "3.3.1"
    ]


def test_the_diff_names_the_line(samples):
    report = sotlog.open(samples.store).diff("baseline/train.py", "regressed/train.py")
    assert report["totals"] == {
        "subgraphs": [2, 5],
        "op_num": [40, 40],
        "break_sites": [0, 1],
        "recompiles": [0, 2],
        "fallbacks": [0, 0],
    }
    (finding,) = report["findings"]
    assert [finding[key] for key in ("kind", "change", "function", "file", "line")] == [
        "graph_break",
        "added",
        "Head.forward",
        "regressed/train.py",
        31,
    ]
    assert "12 + 12" in finding["effects"][0]
    assert "recompiles on every call (twice)" in finding["effects"][1]


@pytest.mark.parametrize("script", ["regressed/train.py", "branchy.py", "resnet18.py"])
@pytest.mark.core
def test_a_rerun_with_moved_lines_has_no_findings(samples, script, project):
    project.write("# moved\n" * 3 + (SCRIPTS / script).read_text(), script)
    project.python(script)
    (folder,) = project.column("SELECT folder FROM runs")
    assert sotlog.open(samples.store).diff(script, folder)["findings"] == []


def test_subgraphs_per_call_agree_with_paddles_own_summary(project):
    printed = project.python(str(SCRIPTS / "branchy.py"), SOT_COLLECT_INFO="subgraph_info").stdout
    summaries = re.findall(r"\[Number of subgraph\] (\d+) \[Sum of opnum\] (\d+)", printed)
    rows = project.rows("subgraphs per call")
    assert len(rows) == 3
    assert [(str(row["subgraphs"]), str(row["op_num"])) for row in rows] == summaries


@pytest.mark.core
def test_paddles_log_is_recorded_while_compiling(samples):
    logs = """
        SELECT max(verbosity), max(call), bool_or(message LIKE 'StatementIR%')
        FROM logs WHERE source = 'paddle'
    """
    assert samples.tuples(logs, "clean_mlp.py") == [(2, 0, True)]


@pytest.mark.core
def test_what_paddle_prints_is_recorded_and_still_printed(project):
    script = str(SCRIPTS / "unsupported.py")
    on = project.python(script, SOT_LOG_LEVEL=3).stdout
    off = project.python(script, SOT_LOG_LEVEL=3, SOTLOG=None).stdout
    assert without_noise(on) == without_noise(off)
    messages = project.column("SELECT message FROM logs WHERE source = 'paddle'")
    printed = re.sub(r"(?m)^step \d out .*", "", on)
    assert "".join("".join(messages).split()) == "".join(printed.split())


def test_full_verbosity_prints_and_changes_nothing(samples, project):
    result = project.python(str(SCRIPTS / "clean_mlp.py"), SOTLOG_LEVEL=5)
    assert result.stdout == samples.outputs["clean_mlp.py"].stdout
    assert "sotlog:" not in result.stderr
    assert project.column("SELECT text FROM ir") == samples.column(
        "SELECT text FROM ir", "clean_mlp.py"
    )
    levels = "SELECT DISTINCT verbosity FROM logs WHERE source = 'paddle' ORDER BY 1"
    assert project.column(levels)[-4:] == [2, 3, 4, 5]
    assert project.rows("FROM logs WHERE message LIKE '[FallbackWrapper] start run SIR%'")
