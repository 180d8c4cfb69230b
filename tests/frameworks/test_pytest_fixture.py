"""A user's test suite, with the fixture `sotlog_record`."""

import pytest

from tests.frameworks.portable import FRAMEWORKS, vocabulary

SUITE = """
    import sotlog
    from fw import *

    @jit
    def clean(x):
        return tanh(x) * 2

    @jit
    def branching(x):
        return exp(x) if x.sum() > 0 else x

    def test_clean(sotlog_record):
        with sotlog_record() as run:
            clean(batch(2, 3))
        run.check()
        assert run.totals["subgraphs"] == len(run.query("subgraphs")) == 1
        with sotlog_record("ragged") as ragged:
            clean(batch(5, 3))
        assert [problem["kind"] for problem in ragged.problems] == ["recompile"]
        ragged.check("recompiles+1", baseline=run)

    def test_break(sotlog_record):
        with sotlog_record() as run:
            branching(batch(2, 3))
        run.check("break_sites")

    def test_compiled_already(sotlog_record):
        with sotlog_record() as run:
            branching(batch(2, 3))
            jit(fresh)(batch(2, 3))
        run.check("break_sites")

    def fresh(x):
        return exp(x) * 3
"""
PLAIN = """
    import sys
    def test_cost():
        assert [name for name in sys.modules if "sotlog." in name] == ["sotlog.pytest_plugin"]
"""
NESTED = """
    import sotlog
    def test_nested(sotlog_record):
        log = sotlog.get_logger()
        log.info("before")
        with sotlog_record() as run:
            log.info("inside")
        log.info("after")
        assert run.query("SELECT message FROM logs").to_pylist() == [{"message": "inside"}]
"""
PYTEST = ("-m", "pytest", "-q", "--tb=short", "--basetemp=scratch")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_suite_asserts_on_a_block(project, framework):
    project.write(vocabulary(framework), "fw.py")
    output = project.python(
        *PYTEST, project.write(SUITE, "test_it.py"), status=1, SOTLOG=None
    ).stdout
    assert "2 failed, 1 passed" in output
    assert "Graph break in branching, test_it.py:10" in output
    assert "FAILED complete: test_compiled_already calls branching, which was" in output
    assert not project.store.exists()


def test_other_suites_load_only_the_plugin(project):
    assert (
        "1 passed"
        in project.python(*PYTEST, project.write(PLAIN, "test_it.py"), SOTLOG=None).stdout
    )


def test_a_run_in_progress_goes_on(project):
    project.python(*PYTEST, "-Werror", project.write(NESTED, "test_it.py"))
    assert project.column("SELECT message FROM logs ORDER BY time") == ["before", "after"]
    assert project.tuples("SELECT status, lost_events FROM runs") == [("finished", 0)]
