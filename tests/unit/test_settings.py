import pytest

from sotlog.core import errors
from sotlog.core.settings import Settings, read_settings


@pytest.fixture(autouse=True)
def _forget_notices():
    errors._said.clear()


@pytest.mark.parametrize("text", ["1", "true", "YES", "On", " 1 "])
def test_on(text):
    assert read_settings({"SOTLOG": text}).enabled


@pytest.mark.parametrize("text", ["", "0", "False", "no", "OFF"])
def test_off(text, capsys):
    assert not read_settings({"SOTLOG": text}).enabled
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("text", "extras"),
    [
        ("ir", {"ir": set()}),
        (
            "ir[passes,shapes],spans[2],native[3],backward[grads]",
            {"ir": {"passes", "shapes"}, "spans": {"2"}, "native": {"3"}, "backward": {"grads"}},
        ),
        (" IR [ passes , ] , backward[],", {"ir": {"passes"}, "backward": set()}),
        ("ir[passes], ir[shapes]", {"ir": {"passes", "shapes"}}),
    ],
)
def test_bracket_grammar(text, extras):
    assert read_settings({"SOTLOG_COLLECT": text}).collect == extras


@pytest.mark.parametrize(
    ("variable", "text", "valid"),
    [
        ("SOTLOG", "2", "true, yes"),
        ("SOTLOG_LEVEL", "6", "0, 1, 2, 3, 4, 5"),
        ("SOTLOG_LEVEL", "loud\nand clear", "0, 1, 2, 3, 4, 5"),
        ("SOTLOG_RUN", "latest~1", "any name but"),
        *[
            ("SOTLOG_COLLECT", text, "ir[passes,shapes]")
            for text in ("irr", "ir[pass]", "ir[passes", "ir]", "ir[[passes]]", "spans[x]")
        ],
    ],
)
def test_bad_value_gets_one_line_and_the_default(variable, text, valid, capsys):
    assert read_settings({variable: text}) == Settings()
    (line,) = capsys.readouterr().err.splitlines()
    assert variable in line
    assert valid in line
