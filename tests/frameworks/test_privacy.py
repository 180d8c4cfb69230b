"""Made-up tokens that guards, IR, source and generated code quote, on each framework."""

import sys

import pytest

from tests.frameworks.portable import FRAMEWORKS, for_framework, vocabulary
from tests.process.test_privacy import leaks

# The values are made as it runs, so that only a compiler can have quoted them.
PROGRAM = """
import os, sys, types
from fw import *

def planted(where):
    return "planted-".upper() + where

SERVICE_TOKEN = planted("global")

def helper(x, word):
    return x * 2 if word != "plain" else x

class Net(Module):
    def __init__(self):
        super().__init__()
        self.api_key = planted("attribute")
        self.config = types.SimpleNamespace(password=planted("nested"))

    def forward(self, x, name, options):
        secret = (
            "PLANTED-literal-1"
        )
        if name == secret or name == options["token"]:
            x = x + 1
        x = helper(helper(helper(tanh(x), self.api_key), self.config.password), SERVICE_TOKEN)
        kept = self.api_key
        print(name)
        return relu(x) * len(kept)

net = Net()
run = jit(net.construct if "mindspore" in sys.modules else net.forward)
url = "https://me:" + planted("url") + "@host/data"
for name in (os.environ["HUB_TOKEN"], sys.argv[2], url):
    run(batch(2, 3), name, {"token": planted("option")})
net.api_key = planted("changed")
run(batch(2, 3), url, {"token": planted("other")})
sys.stdout.flush()
if "killed" in sys.argv:
    os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("ending", ["ends", "killed"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_no_token_is_kept_or_shared(project, framework, ending):
    project.write(vocabulary(framework), "fw.py")
    script = project.write(for_framework(PROGRAM, framework))
    command = (script, "--api-key", "PLANTED-argument", ending)
    variables = {"HUB_TOKEN": "PLANTED-variable", "SOTLOG_LEVEL": 4, "SOTLOG_COLLECT": "ir[passes]"}
    if ending == "killed":
        output = project.python(*command, status=-9, **variables)
    else:
        output = project.cli("run", "--", sys.executable, *command, **variables)
    assert "PLANTED-variable" in output.stdout
    assert not (found := leaks(project)), found
    for table in ("guards", "ir", "sources", "recompiles"):
        assert project.rows(f"FROM {table} LIMIT 1"), table
