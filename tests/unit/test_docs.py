import re

from docs.generate import pages
from sotlog.cli.commands import MODULES
from sotlog.core.settings import VARIABLES
from tests.harness import ROOT

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_reference_pages_are_current():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, "run `make docs`"


def test_every_command_and_variable_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = [f"`sotlog {command}" for command in MODULES]
    names += [f"`{variable}`" for variable, _ in VARIABLES.values()]
    assert [name for name in names if name not in manual] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
