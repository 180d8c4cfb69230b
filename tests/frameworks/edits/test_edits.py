"""`sotlog diff` on planted edits, with real frameworks."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import sotlog
from tests.frameworks.edits.planted import HARMFUL, HARMLESS, Edit
from tests.frameworks.portable import FRAMEWORKS, for_framework, vocabulary
from tests.harness import Project

EDITS = HARMFUL | HARMLESS
BASELINES = {edit.model: Edit(edit.model, {}) for edit in EDITS.values()}


@pytest.fixture(scope="module", params=FRAMEWORKS)
def compare(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(f"edits-{request.param}-")

    def record(name, edit):
        project = Project(root / name.replace(" ", "-"))
        project.write(vocabulary(request.param), "lib/fw.py")
        script = project.write(for_framework(edit.source, request.param), edit.file)
        done = project.python(script, SOTLOG_DIR=root / "store", SOTLOG_RUN=name, PYTHONPATH="lib")
        assert "sotlog:" not in done.stderr

    names = {model: f"model {number}" for number, model in enumerate(BASELINES)}
    with ThreadPoolExecutor(2) as pool:
        baselines = [pool.submit(record, names[model], BASELINES[model]) for model in BASELINES]
        recorded = {name: pool.submit(record, name, edit) for name, edit in EDITS.items()}

        def compare(name, *, backwards=False, **options):
            for run in (*baselines, recorded[name]):
                run.result()
            runs = [names[EDITS[name].model], name]
            return sotlog.open(root / "store").diff(*runs[:: -1 if backwards else 1], **options)[
                "findings"
            ]

        yield compare
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", HARMFUL)
def test_the_findings_are_the_planted_causes(compare, name):
    edit, findings = HARMFUL[name], compare(name)
    assert sorted(found["kind"] for found in findings) == sorted(kind for kind, _ in edit.causes)
    for kind, words in edit.causes:
        (found,) = (found for found in findings if found["kind"] == kind)
        told = " ".join([found["function"], found["summary"], *found["effects"]])
        assert re.search(re.escape(words), told, re.IGNORECASE)
        assert found["change"] != "removed"
    assert edit.marked_lines <= {found["line"] for found in findings}


@pytest.mark.parametrize("name", HARMFUL)
def test_undoing_an_edit_adds_nothing(compare, name):
    findings = compare(name, backwards=True)
    assert sorted((found["kind"], found["change"]) for found in findings) == sorted(
        (kind, "changed" if kind == "subgraph" else "removed") for kind, _ in HARMFUL[name].causes
    )


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_edit_has_no_finding(compare, name):
    assert compare(name) == []
    assert compare(name, backwards=True) == []


def test_the_ir_diff_shows_only_the_changed_ops(compare):
    (finding,) = compare("an added op", ir=True)
    (changed,) = (line for line in finding["ir"][2:] if line[0] in "+-")
    assert re.match(r"\+ .*tanh\(", changed, re.IGNORECASE)
