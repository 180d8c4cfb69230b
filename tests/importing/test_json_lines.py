"""What real structlog writes as JSON lines."""

import json

import pytest

from sotlog import SotlogError
from tests.importing.logs import imported, scanned

PROGRAM = """
    import structlog
    from structlog import processors as p

    callsite = [p.CallsiteParameter[name] for name in ("PATHNAME", "LINENO", "FUNC_NAME")]
    structlog.configure([
        p.add_log_level, p.TimeStamper("iso"), p.CallsiteParameterAdder(callsite), p.JSONRenderer()
    ])
    def train(log):
        log.info("epoch done", loss=float("nan"), seed=2**70, tags={"名": [1, None]})
        print("a plain print")
        log.warning("slow", api_key="hunter2hunter2", step=3)
    train(structlog.get_logger())
"""


def test_the_import_agrees_with_the_recording(project):
    (project.folder / "job.log").write_text(project.record(PROGRAM, SOTLOG_RUN="live").stdout)
    project.cli("import", "job.log", "--name", "text")
    sql = "SELECT level, message, function, file, line, fields FROM logs WHERE source = 'structlog'"
    live, text = project.rows(sql, "live"), project.rows(sql, "text")
    for row in (*live, *text):
        fields = json.loads(row["fields"]).items()
        row["fields"] = {k: v for k, v in fields if k not in ("pathname", "lineno", "func_name")}
    assert text == live
    assert text[0]["fields"] == {"loss": "NaN", "seed": 2**70, "tags": {"名": [1, None]}}
    assert "hunter2" not in project.everything_stored()
    assert project.tuples("SELECT log_line, source, time IS NULL FROM logs", "text") == [
        (1, "structlog", False),
        (2, "console", True),
        (3, "structlog", False),
    ]


@pytest.mark.parametrize(
    "line", ['{"loss": 0.5}', '{"event": "cut", "los', '{"event": "a"}{"event": "b"}']
)
def test_other_json_is_text(line):
    assert scanned(line).column("log", "source", "message") == [("console", line)]


def test_fields_that_are_named_like_columns_stay_fields():
    fields = {"event": 7, "level": 3, "timestamp": "soon", "filename": "data.csv", "logger": None}
    (row,) = scanned(json.dumps(fields)).rows["log"]
    assert (row["message"], row["level"], json.loads(row["fields"])) == (None, None, fields)


@pytest.mark.parametrize("depth", [65, 2_000, 500_000])
def test_nesting_past_the_limit_is_refused(tmp_path, depth):
    (tmp_path / "deep.log").write_text(f'ok\n{{"event": "x", "a": {"[" * depth}{"]" * depth}}}\n')
    with pytest.raises(SotlogError, match=r"line 2 of .*deep.log is nested deeper .* 64 levels"):
        imported(tmp_path, tmp_path / "deep.log")


def test_nesting_at_the_limit_is_kept_whole():
    nested = json.loads("[" * 63 + "1" + "]" * 63)
    line = json.dumps({"event": "x", "a": nested, "b": [[]]})
    assert json.loads(scanned(line).rows["log"][0]["fields"])["a"] == nested
