import os

import hypothesis
import pytest

import sotlog
from tests.harness import Project, clean_environment

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")

for name in os.environ.keys() - clean_environment().keys():
    del os.environ[name]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def live(project):
    """Records the test's own process."""
    sotlog.configure(enabled=True, dir=project.store)
    yield project
    sotlog.configure()
