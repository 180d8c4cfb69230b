"""What the MindSpore tests share."""

import re
import shutil
import textwrap
from pathlib import Path

from tests.harness import Project, without_noise

SCRIPTS = Path(__file__).parent / "scripts"
# One line, so the first line of a program's own text is line 2.
PRELUDE = (
    "import os, sys, numpy as np, mindspore as ms; from mindspore import Tensor, nn, ops; "
    "ones = lambda *shape, dtype='float32': Tensor(np.ones(shape, dtype))\n"
)
_PROCESS_AND_TIME = re.compile(r"\(\d+[,:]\w+,[\w-]+\):[\d:.-]+")


def program(source):
    return PRELUDE + textwrap.dedent(source).lstrip("\n")


def record(project, source, *arguments, **options):
    result = project.record(program(source), *arguments, **options)
    assert "sotlog:" not in result.stderr
    return result


def with_scripts(tmp_path_factory):
    return Project(shutil.copytree(SCRIPTS, tmp_path_factory.mktemp("mindspore") / "scripts"))


def console(result):
    return [
        without_noise(_PROCESS_AND_TIME.sub("", text)) for text in (result.stdout, result.stderr)
    ]
