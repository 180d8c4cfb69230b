import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sotlog.core import errors
from sotlog.core.settings import VARIABLES, Settings, parse_settings, read_settings
from sotlog.recording.provenance import own_settings
from tests.unit.fuzzing import hang_guard, mutations, stretched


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


EVERY_EXTRA = "ir[passes, shapes], spans[2],native[3],backward[grads]"
NAMES = st.sampled_from([variable for variable, _ in VARIABLES.values()])


@given(NAMES, st.text() | mutations([EVERY_EXTRA, "latest~1", "~/x"]) | stretched([EVERY_EXTRA]))
@example("SOTLOG_COLLECT", "," * 300_000)
def test_any_value_is_taken_or_named_in_one_line(variable, text):
    with hang_guard():
        settings, problems = parse_settings({variable: text})
    if problems:
        assert settings == Settings()
        assert [line.partition("=")[0] for line in "\n".join(problems).splitlines()] == [
            f"ignoring {variable}"
        ]
    recorded = own_settings(settings)["SOTLOG_COLLECT"] or ""
    assert parse_settings({"SOTLOG_COLLECT": recorded})[0].collect == settings.collect


@given(mutations([EVERY_EXTRA]))
def test_no_word_of_a_valid_list_is_dropped(text):
    settings, problems = parse_settings({"SOTLOG_COLLECT": text})
    taken = {word for name, options in settings.collect.items() for word in (name, *options)}
    assert problems or taken == set(re.findall(r"[^\s,\[\]]+", text.lower()))
