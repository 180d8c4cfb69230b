"""Unchanged scripts on real torch, against torch's counters and a count of its trace."""

import json
import shutil
from pathlib import Path

import pytest

import sotlog
from tests.harness import Project, free_port, without_noise

pytestmark = pytest.mark.torch

SCRIPTS = Path(__file__).parent / "scripts"
EXPECTED = json.loads((SCRIPTS / "expected.json").read_text())
PLAIN = [name for name in EXPECTED if not name.startswith(("ranks", "inductor"))]


def run_sample(project, name, **variables):
    cache = project.folder / "cache"
    variables |= {"PYTHONPATH": project.folder, "TORCHINDUCTOR_CACHE_DIR": cache}
    return project.python(EXPECTED[name]["script"], SOTLOG_RUN=name, **variables)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    project = Project(shutil.copytree(SCRIPTS, tmp_path_factory.mktemp("torch") / "scripts"))
    project.outputs = {
        name: run_sample(project, name, TRUTH_OUT=f"{name}.json")
        for name in EXPECTED
        if not name.startswith("ranks")
    }
    return project


def counts(project, run, where="true"):
    def column(sql):
        return project.column(sql.format(where), run)

    sites = project.tuples(f"SELECT line, count(*) FROM graph_breaks WHERE {where} GROUP BY 1", run)
    limits = column("SELECT 1 FROM fallbacks WHERE category = 'cache_full' AND {}")
    return {
        "graphs": len(column("SELECT name FROM subgraphs WHERE {}")),
        "ops": sum(column("SELECT op_num FROM subgraphs WHERE {}")),
        "compiles": len(column("SELECT native_id FROM compiles WHERE {}")),
        "break_lines": {str(line): breaks for line, breaks in sites},
        "recompile_records": len(column("SELECT cause FROM recompiles WHERE {}") + limits),
        "failures": column(
            "SELECT native_id FROM compiles WHERE status IN ('failed', 'fallback') AND {}"
        ),
    }


def expected_counts(name):
    return {key: value for key, value in EXPECTED[name].items() if key != "script"}


@pytest.mark.parametrize("name", [*PLAIN, "inductor_miss", "inductor_hit"])
def test_counts(samples, name):
    assert counts(samples, name) == expected_counts(name)
    assert "sotlog:" not in samples.outputs[name].stderr
    assert samples.rows("unparsed ir lines", name) == []
    assert samples.rows("blind spots", name) == []


@pytest.mark.parametrize("name", PLAIN)
def test_recording_changes_nothing(samples, name):
    on, off = samples.outputs[name], run_sample(samples, name, SOTLOG=None, TRUTH_OUT="off.json")
    assert (on.stdout, without_noise(on.stderr)) == (off.stdout, without_noise(off.stderr))
    if name != "failure":  # It writes no counters.
        seen = [(samples.folder / f"{side}.json").read_text() for side in (name, "off")]
        assert seen[0] == seen[1]


def test_parsed_ops_agree_with_torchs_count(samples):
    parsed = samples.tuples(
        """SELECT any_value(op_num),
            count(*) FILTER (op NOT IN ('placeholder', 'get_attr', 'output'))
        FROM subgraphs AS g JOIN ops AS o ON o.run_id = g.run_id AND o.subgraph = g.name
        WHERE stage = 'captured' AND depth = 0 GROUP BY g.run_id, g.name"""
    )
    assert len(parsed) > 40
    assert all(theirs == ours for theirs, ours in parsed)


def test_breaks_have_their_root_cause(samples):
    sql = "SELECT DISTINCT line, function, category FROM graph_breaks ORDER BY line"
    assert samples.tuples(sql, "breaks") == [
        (9, "clip", "control_flow"),
        (25, "looped", "explicit"),
        (31, "step", "side_effect"),
        (33, "step", "side_effect"),
        (35, "step", "host_read"),
    ]
    assert samples.tuples("SELECT frame_function, frame_line, stack FROM graph_breaks", "breaks")[
        0
    ] == ("step", 30, "breaks.py:30 in step\nbreaks.py:15 in encode\nbreaks.py:9 in clip")
    sql = "SELECT function, line, category FROM fallbacks"
    assert samples.tuples(sql, "breaks") == [("looped", 25, "break_in_loop")]
    sql = "SELECT function, callee, line, depth, inlined FROM inlines WHERE compile_id = 0"
    assert samples.tuples(sql, "breaks") == [
        ("step", "encode", 30, 1, False),
        ("encode", "clip", 15, 2, False),
    ]


def test_recompiles_name_the_real_cause(samples):
    sql = "SELECT function, cause, subject, expected, actual FROM recompiles"
    assert samples.tuples(sql, "recompiles")[6:] == [
        ("tagged", "value", "tag", "'step-6'", "'step-7'"),
        ("cast", "dtype", "x.dtype", "float32", "float64"),
        ("cast", "shape", "x.ndim", "1", "2"),
        ("cast", "mode", "grad_mode", None, None),
    ]
    # torch's own metrics blame requires_grad for this one.
    last = samples.tuples(sql, "regressed")[-1]
    assert last[:3] == ("Block.forward", "value", "<result before the break>")
    assert [row[2:] for row in samples.tuples(sql, "dynamic")] == [
        ("x.shape[0]", "4", "8"),
        ("x.shape[0]", None, "32"),
        ("x.shape[0]", None, "1"),
    ]


def test_the_recompile_limit_names_its_function(samples):
    sql = "SELECT function, line, category, detail FROM fallbacks"
    assert samples.tuples(sql, "recompiles") == [("tagged", 5, "cache_full", "tag == 'step-7'")]


def test_failures_are_not_fallbacks(samples):
    sql = "SELECT function, status, split_part(error, ':', 1) FROM compiles"
    assert samples.tuples(sql, "failure") == [
        ("noisy", "failed", "Unsupported"),
        ("plain", "failed", "BackendCompilerFailed"),
        ("mismatched", "failed", "TorchRuntimeError"),
    ]
    assert len(samples.column("SELECT error FROM spans WHERE error NOT NULL", "failure")) == 3


def test_guards_have_their_line(samples):
    sql = "SELECT DISTINCT failed, file, line FROM guards WHERE expression LIKE '17 <=%' ORDER BY 1"
    assert samples.tuples(sql, "dynamic") == [(False, "dynamic.py", 6), (True, "dynamic.py", 6)]


def test_symbolic_shapes_and_regions(samples):
    sql = "SELECT change, source, value, line FROM symbols WHERE function = 'project'"
    assert {("created", "x.shape[0]", "5", 13), ("fixed", "x.shape[1]", "6", 13)} < set(
        samples.tuples(sql, "dynamic")
    )
    (symbol,) = samples.column("SELECT expression FROM symbols LIMIT 1", "dynamic")
    sql = "SELECT result_shapes, symbolic_shape, file, line FROM ops WHERE subgraph = '0/1' "
    assert samples.tuples(sql + "AND op = 'softmax'", "dynamic") == [
        (["[-1, 3]"], f"[{symbol}, 3]", "dynamic.py", 8)
    ]
    sql = "SELECT op, region FROM ops WHERE depth = 1 AND op NOT IN ('placeholder', 'output')"
    assert samples.tuples(sql, "dynamic") == [("sin", 0), ("add", 0), ("cos", 1)]


def test_calls_are_counted_and_timed(samples):
    sql = "SELECT name, count(*), min(duration_ms) > 0 FROM spans GROUP BY 1 ORDER BY 1"
    assert samples.tuples(sql, "baseline") == [("Net.forward", 4, True), ("accuracy", 4, True)]
    assert samples.column("SELECT calls FROM subgraphs", "baseline") == [4, 4, 4]
    assert samples.tuples("subgraph data flow", "baseline") == [("baseline", "1/0", "2/0", 4, 1)]


def test_a_decorated_forward_goes_by_its_own_name(samples):
    sql = "SELECT function FROM compiles UNION SELECT name FROM spans"
    assert samples.column(sql, "hf_llama") == ["LlamaForCausalLM.forward"]


def test_inductor_stages_phases_and_cache(samples):
    assert samples.column("SELECT stage FROM ir", "inductor_miss") == [
        *("captured", "pregrad_before_passes", "pregrad_after_passes", "joint"),
        *("forward", "backward", "forward_before_passes", "forward_after_passes", "forward_code"),
        *("backward_before_passes", "backward_after_passes", "backward_code"),
    ]
    sql = "SELECT cache, hit, function FROM cache_lookups ORDER BY 1"
    for name, hit in (("inductor_miss", False), ("inductor_hit", True)):
        caches = ("aotautograd", "fx_graph", "fx_graph")
        assert samples.tuples(sql, name) == [(cache, hit, "gate") for cache in caches]
    sql = "SELECT name, duration_ms FROM phases WHERE compile_id = 0"
    phases = dict(samples.tuples(sql, "inductor_miss"))
    assert phases["dynamo"] > phases["backend_compile"] > phases["bytecode_tracing"] > 0
    assert "entire_backward_compile" in phases
    assert samples.rows("what a pass changed", "inductor_hit") == []


def test_only_records_with_news_are_unknown(samples):
    assert samples.column("SELECT DISTINCT name FROM unknown_events ORDER BY 1") == [
        "torch.dynamo_side_effects",
        "torch.inductor_provenance_tracking_kernel_stack_traces",
    ]


def test_helper_interpreters_leave_nothing(samples):
    assert set(samples.column("SELECT processes FROM runs")) == {1}


def test_configuration_is_stored_once(samples):
    sql = "SELECT summary FROM events WHERE summary LIKE 'torch._dynamo.config.recompile_limit%'"
    assert samples.column(sql, "breaks") == ["torch._dynamo.config.recompile_limit = 8"]


def test_diff(samples):
    store = sotlog.open(samples.store)
    moved = store.diff("baseline", "shifted")
    assert (moved["findings"], moved["settings"]) == ([], [])
    (finding,) = store.diff("baseline", "regressed")["findings"]
    assert [finding[key] for key in ("kind", "function", "line")] == [
        "graph_break",
        "Block.forward",
        17,
    ]


def test_a_cold_cache_is_the_finding(samples):
    report = sotlog.open(samples.store).diff("inductor_hit", "inductor_miss")
    (finding,) = report["findings"]
    assert [finding[key] for key in ("kind", "change", "function")] == ["cache", "added", "gate"]
    assert report["settings"] == [{"key": "compile cache", "a": "warm", "b": "cold"}]


def test_torchrun_is_one_run_with_ranks(project):
    shutil.copytree(SCRIPTS, project.folder, dirs_exist_ok=True)
    launcher = ("-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1")
    address = ("--master-addr=127.0.0.1", f"--master-port={free_port()}")
    project.python(
        *launcher, *address, "ranks.py", STORE=project.folder / "gloo", GLOO_SOCKET_IFNAME="lo"
    )
    assert project.tuples("SELECT status, ranks FROM runs") == [("finished", 2)]
    for rank in (0, 1):
        assert counts(project, (), f"rank = {rank}") == expected_counts(f"ranks_{rank}")
    _, odd = sotlog.open(project.store).diff_ranks()["groups"]
    assert odd["ranks"] == [1]
    assert {finding["kind"] for finding in odd["findings"]} == {"graph_break", "recompile"}
