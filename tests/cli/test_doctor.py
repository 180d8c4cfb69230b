import json


def checks(project, *options, status=0, **variables):
    output = project.cli("doctor", "--format=json", *options, status=status, **variables).stdout
    return {row["check"]: (row["status"], row["detail"]) for row in json.loads(output)}


def test_it_leaves_nothing(project):
    assert checks(project, SOTLOG="1")["store"] == ("ok", f"{project.store}, to be created")
    assert list(project.folder.iterdir()) == []


def test_problems_are_named(project):
    project.write("raise OSError('no driver')", "broken/torch/__init__.py")
    found = checks(
        project,
        *("--store", project.write("", "a-file") + "/store"),
        status=1,
        SOTLOG_LEVEL="loud",
        PYTHONPATH=project.folder / "broken",
    )
    assert found["torch"] == ("problem", "it cannot be imported: OSError: no driver")
    assert found["store"][1].endswith("cannot be written: Not a directory")
    assert "SOTLOG_LEVEL='loud'" in found["settings"][1]
    assert found["settings"][0] == "problem"
