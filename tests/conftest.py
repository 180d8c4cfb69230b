import os

import hypothesis
import pytest

import sotlog
from tests.harness import Project, clean_environment

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.register_profile(
    "soak", database=None, deadline=None, max_examples=5_000, print_blob=True
)

for name in os.environ.keys() - clean_environment().keys():
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="many more kills and examples, unseeded")


def pytest_configure(config):
    hypothesis.settings.load_profile("soak" if config.getoption("--soak") else "seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def live(project):
    """Records the test's own process."""
    sotlog.configure(enabled=True, dir=project.store)
    yield project
    sotlog.configure()
