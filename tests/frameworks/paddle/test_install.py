"""The README's four commands, from a fresh virtual environment outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.harness import ROOT, clean_environment


def run(*command, cwd=None, **variables):
    result = subprocess.run(
        command, cwd=cwd, env=clean_environment(**variables), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_install(tmp_path, origin):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    pip = (sys.executable, "-m", "pip")
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
        for arguments in (("init",), ("add", "."), ("commit", "-m", "first")):
            run(*git, *arguments, cwd=source)
        requirement = f"git+{source.as_uri()}"
    fresh = tmp_path / "fresh"
    venv.create(fresh, symlinks=True)
    python, sotlog = fresh / "bin" / "python", fresh / "bin" / "sotlog"
    run(*pip, "--python", python, "install", "--no-deps", requirement)
    # Borrowing the dependencies saves installing Paddle again. They come later on the path
    # than sotlog.pth, as they do with --system-site-packages.
    (packages,) = fresh.glob("lib/*/site-packages")
    (packages / "zz_dependencies.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(source)

    where = run(python, "-c", "import sotlog; print(sotlog.__file__)", cwd=tmp_path)
    assert where.startswith(str(fresh))
    for name in ("baseline", "regressed"):
        shutil.copy(ROOT / "examples" / name / "train.py", tmp_path)
        run(python, "train.py", cwd=tmp_path, SOTLOG=1, SOTLOG_RUN=name)
    rows = json.loads(run(sotlog, "query", "top subgraphs by opnum", "--format=json", cwd=tmp_path))
    assert (rows[0]["function"], rows[0]["op_num"]) == ("Backbone.forward", 16)
    report = run(sotlog, "diff", "baseline", "regressed", cwd=tmp_path)
    assert "New graph break in Head.forward, train.py:27" in report
