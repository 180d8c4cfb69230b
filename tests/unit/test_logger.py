import asyncio
import inspect
import logging
import threading
import weakref

import pytest
import structlog

import sotlog
from sotlog.core import errors

log = sotlog.get_logger("train")


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def test_a_call_has_its_site(live):
    for _ in range(3):
        line = next_line()
        log.info("epoch done", loss=0.31)
    rows = live.tuples("SELECT source, logger, level, message, fields, line, function FROM logs")
    row = ("sotlog", "train", "info", "epoch done", '{"loss":0.31}', line)
    assert rows == [(*row, "test_a_call_has_its_site")] * 3
    assert live.column("SELECT DISTINCT parse_filename(file) FROM logs") == ["test_logger.py"]


def test_one_line_may_use_several_loggers_and_levels(live):
    methods = [log.info, log.debug, sotlog.get_logger("other").info, sotlog.get_logger().info]
    for method in methods * 2:
        method("x")
    expected = [("train", "info"), ("train", "debug"), ("other", "info"), (None, "info")]
    assert live.tuples("SELECT logger, level FROM logs") == expected * 2


def test_code_that_is_made_without_end_is_not_kept(live):
    codes = weakref.WeakSet()
    for number in range(2_000):
        code = compile(f"log.info('made', n={number})", "<string>", "exec")
        exec(code)
        codes.add(code)
    assert len(codes) < 300
    assert live.tuples("SELECT file, count(*) FROM logs GROUP BY file") == [("<string>", 2_000)]


def test_structlog_conventions(live):
    assert isinstance(log, structlog.BoundLoggerBase)
    bound = log.bind(a=1, b=1)
    with structlog.contextvars.bound_contextvars(a=0, c=3):
        bound.info("merged", b=2)
    bound.unbind("a").info("%d%% of %s", 5, "all")
    log.info(event="by keyword", self=1, level=2)
    log.log(logging.DEBUG, "by number")
    asyncio.run(log.ainfo("async"))
    log.info("no place", "for this")
    assert live.tuples("SELECT message, fields FROM logs") == [
        ("merged", '{"a":1,"c":3,"b":2}'),
        ("5% of all", '{"b":1}'),
        ("by keyword", '{"self":1,"level":2}'),
        ("by number", "{}"),
        ("async", "{}"),
        ("no place ('for this',)", "{}"),
    ]


def test_exceptions_keep_their_traceback_and_no_locals(live):
    try:
        hidden = "local" + "value"
        raise KeyError(len(hidden))
    except KeyError:
        log.exception("failed")
        for _ in range(3):
            log.info("noted", exc_info=True)
    for fields in live.fields():
        assert fields["exception"].startswith("Traceback")
        assert fields["exception"].endswith("KeyError: 10")
        assert "localvalue" not in fields["exception"]
    assert live.column("SELECT level FROM logs") == ["error", "info", "info", "info"]


@pytest.mark.parametrize("on", [True, False])
def test_only_warnings_and_errors_reach_stderr(on, request, capsys):
    if on:
        request.getfixturevalue("live")
    log.info("quiet")
    log.warning("slow \x1b[2J", n=2, password="abc")
    log.error("bad")
    assert capsys.readouterr() == (
        "",
        '[warning] train: slow \\x1b[2J n=2 password="***"\n[error] train: bad\n',
    )


def test_verbose_calls_cost_nothing_until_enabled(live):
    calls = []

    def expensive():
        calls.append(1)
        return "G"

    log.v(3, "guards {}", expensive)
    assert (calls, sotlog.enabled(0), sotlog.enabled(3)) == ([], True, False)
    with sotlog.verbosity(5):
        with pytest.raises(KeyError), sotlog.verbosity(1):
            raise KeyError
        log.v(3, "guards {}", expensive, more=expensive)
        log.v(6, "too verbose")
        elsewhere = threading.Thread(target=log.v, args=(3, "in another thread"))
        elsewhere.start()
        elsewhere.join()
    log.v(3, "after the block")
    rows = live.tuples("SELECT verbosity, message, fields FROM logs")
    assert rows == [(3, "guards G", '{"more":"G"}')]


def test_spans_and_steps(live):
    @sotlog.span("inner")
    def work():
        log.info("deepest")
        return 7

    @sotlog.span
    async def fails():
        raise KeyError

    log.info("before")
    sotlog.step(4)
    with sotlog.span("outer", split="val"):
        log.info("inside")
        assert work() == 7
    with pytest.raises(KeyError):
        asyncio.run(fails())
    assert live.tuples("SELECT message, depth, step FROM logs WHERE source = 'sotlog'") == [
        ("before", 0, None),
        ("inside", 1, 4),
        ("deepest", 2, 4),
    ]
    assert live.tuples("SELECT name, depth, error, fields, duration_ms > 0 FROM spans") == [
        ("inner", 1, None, None, True),
        ("outer", 0, None, '{"split":"val"}', True),
        ("test_spans_and_steps.<locals>.fails", 0, "KeyError", None, True),
    ]


def test_emit_fills_typed_columns(live):
    sotlog.emit("subgraph", name="g0", function="f", op_num=3, calls=2, fingerprint="abc")
    sotlog.emit("compile", framework="mine", function="f", status="compiled", duration_ms=2)
    sotlog.emit("grad_node", name="n", next_nodes=["a", "b"])
    sotlog.emit("log", message="hello", level="info", fields={"a": 1})
    for stage in ("one", "two"):
        sotlog.emit("ir", subgraph="g0", stage=stage, dialect="mine", text="same text")
    assert live.tuples("SELECT name, op_num, calls, fingerprint, run_ms FROM subgraphs") == [
        ("g0", 3, 2, "abc", None)
    ]
    assert live.tuples("SELECT status, duration_ms FROM compiles") == [("compiled", 2.0)]
    assert live.column("SELECT next_nodes FROM grad_nodes") == [["a", "b"]]
    assert live.tuples("SELECT message, fields FROM logs") == [("hello", '{"a":1}')]
    assert live.column("SELECT text FROM ir") == ["same text"] * 2
    assert live.journals()[0].read_text().count("same text") == 1


def test_emit_keeps_what_does_not_fit(live, capsys):
    errors._said.clear()
    sotlog.emit("subgraph", name="g0", op_num="many", colour="red")
    sotlog.emit("mystery", a=1)
    assert live.tuples("SELECT name, op_num, extra FROM subgraphs") == [
        ("g0", None, '{"op_num":"many","colour":"red"}')
    ]
    assert live.tuples("SELECT name, extra FROM unknown_events") == [("mystery", '{"a":1}')]
    notices = capsys.readouterr().err
    assert all(word in notices for word in ("op_num must be int", "colour", "'mystery'"))


def test_configure_starts_and_ends_runs(project, monkeypatch):
    monkeypatch.setenv("SOTLOG_RUN", "from environment")
    sotlog.configure(enabled=True, dir=project.store, run="first")
    log.info("one")
    sotlog.configure(level=3)
    log.v(3, "two")
    sotlog.configure(run="second")
    log.info("three")
    sotlog.configure()
    log.info("not recorded")
    assert project.tuples("SELECT run, message FROM logs") == [
        ("first", "one"),
        ("first", "two"),
        ("second", "three"),
    ]
    assert project.column("SELECT status FROM runs") == ["finished"] * 2
