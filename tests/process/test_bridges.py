"""A script's own `logging` and structlog calls: recorded once, and printed as before."""

import sys

import pytest


def recorded_like_unrecorded(project, source):
    on, off = project.record(source), project.record(source, SOTLOG=None)
    assert (on.stdout, on.stderr) == (off.stdout, off.stderr)
    assert on.stdout + on.stderr
    return project.tuples("SELECT source, level, message, fields, line FROM logs")


def test_logging(project):
    rows = recorded_like_unrecorded(
        project,
        """
        import logging, logging.config
        logging.getLogger("early").warning("last resort")
        logging.basicConfig(level="INFO", format="%(lineno)d %(funcName)s %(message)s")
        log = logging.getLogger("a.b")
        log.info("loss %.1f", 0.25, extra={"epoch": 2})
        log.debug("below the level")
        log.addFilter(lambda record: "noise" not in record.msg)
        log.info("noise")
        logging.config.dictConfig({"version": 1, "loggers": {"solo": {"propagate": False}}})
        logging.getLogger("solo").error({"a": 1})
        """,
    )
    assert rows == [
        ("logging", "warning", "last resort", "{}", 2),
        ("logging", "info", "loss 0.2", '{"epoch":2}', 5),
        ("logging", "error", "{'a': 1}", "{}", 10),
    ]


def test_one_line_may_serve_several_loggers_levels_and_callers(project):
    source = """
        import logging, structlog
        logging.basicConfig(level="INFO")
        def note(name, level):
            logging.getLogger(name).log(level, "x", stacklevel=2)
            structlog.get_logger().log(level, "x", logger=name)
        for name, level in [("a", 20), ("a", 30), ("b", 20)] * 2:
            note(name, level)
            note(name, level)
    """
    project.record(source)
    assert project.tuples("SELECT source, logger, level, line FROM logs") == [
        row
        for name, level in [("a", "info"), ("a", "warning"), ("b", "info")] * 2
        for line in (7, 8)
        for row in [("logging", name, level, line), ("structlog", name, level, 5)]
    ]


def test_a_relayed_record_is_recorded_once(project):
    rows = recorded_like_unrecorded(
        project,
        """
        import logging
        class Forward(logging.Handler):
            def emit(self, record):
                logging.getLogger("sink").handle(record)
        logging.getLogger("sink").addHandler(logging.StreamHandler())
        logging.getLogger("source").addHandler(Forward())
        logging.getLogger("source").warning("once")
        """,
    )
    assert rows == [("logging", "warning", "once", "{}", 7)]


def test_a_handlers_filter_redacts_and_drops(project):
    rows = recorded_like_unrecorded(
        project,
        """
        import logging
        def redact(record):
            record.args = ("[redacted]",)
            return "noise" not in record.msg
        logging.basicConfig()
        logging.root.handlers[0].addFilter(redact)
        logging.getLogger("a").warning("patient %s", "a name")
        logging.getLogger("a").warning("noise %s", 1)
        """,
    )
    assert rows == [("logging", "warning", "patient [redacted]", "{}", 7)]


def test_a_secret_that_is_also_a_column_name_costs_no_column(project):
    project.record("import sotlog; sotlog.emit('subgraph', function='f')", "--password", "function")
    assert project.column("SELECT function FROM subgraphs") == ["f"]


CONFIGURATIONS = {
    "json": "processors=[p.add_log_level, p.JSONRenderer()], wrapper_class=only_info",
    "cached": "processors=[p.KeyValueRenderer()], wrapper_class=only_info, "
    "cache_logger_on_first_use=True",
    "renamed": "processors=[p.EventRenamer('msg'), p.JSONRenderer()], wrapper_class=only_info",
    "stdlib": "processors=[p.JSONRenderer()], logger_factory=s.LoggerFactory(), "
    "wrapper_class=s.BoundLogger",
    "stdlib filter": "processors=[s.filter_by_level, s.render_to_log_kwargs], "
    "logger_factory=s.LoggerFactory(), wrapper_class=structlog.BoundLogger",
}


@pytest.mark.parametrize("configuration", CONFIGURATIONS.values(), ids=CONFIGURATIONS)
def test_structlog(project, configuration):
    rows = recorded_like_unrecorded(
        project,
        f"""
        import logging, structlog, structlog.processors as p, structlog.stdlib as s
        logging.basicConfig(level="INFO", format="%(lineno)d %(message)s")
        only_info = structlog.make_filtering_bound_logger(logging.INFO)
        structlog.configure({configuration})
        log = structlog.get_logger().bind(a=1)
        log.debug("filtered out")
        log.info("kept", b=2)
        """,
    )
    assert rows == [("structlog", "info", "kept", '{"a":1,"b":2}', 7)]


def test_unconfigured_structlog(project):
    result = project.record("""
        import asyncio, structlog
        structlog.contextvars.bind_contextvars(job=7)
        async def main():
            await structlog.get_logger().awarning("hello", n=1)
        asyncio.run(main())
    """)
    assert "hello" in result.stdout
    rows = project.tuples(
        "SELECT level, message, fields, file, line FROM logs WHERE source = 'structlog'"
    )
    assert rows == [("warning", "hello", '{"n":1,"job":7}', "train.py", 4)]


def test_the_programs_processors_redact_and_find_the_caller(project):
    rows = recorded_like_unrecorded(
        project,
        """
        import structlog, structlog.processors as p
        def redact(logger, method, event):
            return {**event, "email": "hidden"}
        where = p.CallsiteParameterAdder([p.CallsiteParameter.LINENO])
        structlog.configure(processors=[redact, where, p.JSONRenderer()])
        structlog.get_logger().info("user", email="someone@example.com")
        """,
    )
    assert rows == [("structlog", "info", "user", '{"email":"hidden","lineno":6}', 6)]


def test_planted_secrets_reach_no_stored_byte(project):
    project.record(
        """
        import logging, os, sys, structlog, sotlog
        log = sotlog.get_logger()
        for _ in range(3):
            log.info("ordinary", url="none yet", note="nothing")
            log.info("ordinary", url="https://me:PLANTED1@host/", note=os.environ["HUB_TOKEN"])
            log.info("config", config={"db": {"password": "PLANTED2"}})
            log.bind(api_key="PLANTED3").info(f"using {sys.argv[2]}")
        os.environ["LATE_SECRET"] = "PLANTED-late"
        logging.warning("late %s", "PLANTED-late")
        structlog.get_logger().info("hello", token="PLANTED4")
        sotlog.emit("guard", expression=f"x == {os.environ['HUB_TOKEN']!r}")
        sotlog.emit("ir", text=f"const {sys.argv[2]}")
        raise ValueError(os.environ["HUB_TOKEN"])
        """,
        *("--api-key", "PLANTED-argument"),
        status=1,
        HUB_TOKEN="PLANTED-variable",
    )
    stored = project.everything_stored()
    assert "https://***@host/" in stored
    assert "PLANTED" not in stored


@pytest.mark.skipif(sys.version_info < (3, 14), reason="t-strings")
def test_a_t_string_is_filled_in_and_keeps_its_secrets(project):
    project.record("""
        import logging, sotlog, structlog
        loss, name, width, password = 0.126, "ré", 6, "correct-horse"
        inner = t"{password}"
        text = t"loss {loss:{width}.2f} of {name!a}, {name:d} with {password} and {inner}"
        sotlog.get_logger().info(text, again=text)
        sotlog.get_logger().v(0, text)
        logging.warning(text)
        structlog.get_logger().info(text)
    """)
    text = "loss   0.13 of 'r\\xe9', <str: formatting raised ValueError> with *** and ***"
    assert project.column("SELECT message FROM logs") == [text] * 4
    assert project.fields()[0] == {"again": text}
    assert "correct-horse" not in project.everything_stored()
