"""What stands beside the findings: settings, messages, timings and warnings."""

import random

import sotlog
from tests.diff.runs import call, compiling, graph, graph_break, log, write

KILLED = """
    import os, sotlog
    sotlog.emit("subgraph", function="f", file="m.py", fingerprint="p", op_num=10)
    os._exit(1)
"""


def steps(*times):
    return [call(compiling(graph("p")), ms=500), *(call(ms=ms) for ms in times)]


def steady(report):
    (timing,) = (row for row in report["timings"] if row["name"] == "steady_ms")
    return timing


def test_settings_and_the_state_of_the_cache(compare):
    hit, miss = (compiling(("cache_lookup", {"hit": hit})) for hit in (True, False))
    unshared = "setting", {"key": "torch._inductor.config.x", "value": "1"}
    report = compare([("setting", {"key": "k", "value": "1"}), hit], [miss, unshared])
    assert report["settings"] == [
        {"key": "compile cache", "a": "warm", "b": "cold"},
        {"key": "k", "a": "1", "b": None},
    ]


def test_messages_are_compared_without_their_numbers(compare):
    old = [log("loss 0.5 at 0x7f01 in /old/ckpt/a.pt"), log("using flash attention")]
    new = [
        log("loss -1e-05 at 0x7e99 in /new/a.pt"),
        *(log(f"retry {n}", "warning") for n in (1, 22)),
    ]
    report = compare(old, [*new, log("translating", source="paddle")])
    assert [(row["change"], row["message"], row["count"]) for row in report["messages"]] == [
        ("added", "retry #", 2),
        ("removed", "using flash attention", 1),
    ]
    assert report["findings"] == []


def test_a_message_of_later_steps_is_not_new(compare):
    assert compare(steps(1), [*steps(1, 1, 1), log("saved")])["messages"] == []


def test_what_one_run_did_not_record_is_not_gone(project):
    write(project, "a", [log("detail", verbosity=3), log("printed", source="stdout")], level=3)
    write(project, "b", [])
    report = sotlog.open(project.store).diff("a", "b")
    assert report["messages"] == []
    assert "different detail: SOTLOG_LEVEL was 3 and unset" in report["warnings"][0]


def test_what_a_killed_run_did_not_reach_is_not_removed(project):
    write(project, "a", [graph("p"), graph("q", function="g"), graph_break("x", function="g")])
    project.record(KILLED, status=1, SOTLOG_RUN="b")
    report = sotlog.open(project.store).diff("a", "b", fail_on="break_sites")
    assert report["findings"] == []
    assert "killed" in report["warnings"][0]
    assert [(row["rule"], row["tripped"]) for row in report["gate"]] == [
        ("complete", True),
        ("break_sites", False),
    ]
    assert "as far as both runs went" in project.cli("diff", "--exit-code", status=1).stdout


def test_a_crashed_baseline_does_not_let_everything_pass(project):
    crash = "import os, sotlog; sotlog.get_logger().info('begin'); os._exit(1)"
    project.record(crash, status=1, SOTLOG_RUN="a")
    write(
        project,
        "b",
        [call(compiling(graph_break("x"))), ("setting", {"key": "paddle", "value": "3"})],
    )
    done = project.cli("diff", "--fail-on=break_sites", status=1)
    assert "FAILED complete: a stopped short" in done.stdout
    assert "paddle:" not in done.stdout


def test_warm_up_is_left_out(compare):
    timing = steady(compare(steps(90, *[2] * 18), steps(90, *[4] * 18)))
    assert (timing["a"], timing["a_interval"], timing["a_n"]) == (2, [2, 2], 18)
    assert (timing["b"], timing["verdict"]) == (4, "slower")


def test_many_calls_do_not_make_a_small_difference_real(compare):
    assert steady(compare(steps(*[2.0] * 500), steps(*[2.2] * 500)))["verdict"] == "~"


def test_overlapping_times_are_noise(compare):
    times = random.Random(0)
    old, new = ([times.uniform(1, most) for _ in range(50)] for most in (4, 7))
    timing = steady(compare(steps(*old), steps(*new)))
    assert (timing["b"] > 1.25 * timing["a"], timing["verdict"]) == (True, "~")


def test_few_calls_claim_nothing(compare):
    timing = steady(compare(steps(1, 1), steps(9, 9)))
    assert (timing["b"], timing["b_interval"], timing["verdict"]) == (9, None, "~")


def test_only_the_calls_of_both_are_timed(compare):
    timing = steady(compare(steps(*[5] * 9), steps(*[5] * 9, *[1] * 90)))
    assert (timing["a"], timing["b"], timing["b_n"]) == (5, 5, 9)
