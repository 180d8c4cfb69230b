import os
import shutil

import pytest

from tests.s3.buckets import STORED, Prefix
from tests.s3.servers import Moto, variables


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _lead_to(server := Moto(tmp_path_factory.mktemp("moto")), patch)
        server.start()
    yield server
    server.kill()


@pytest.fixture
def server(moto):
    return moto


def _lead_to(server, patch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    for name, value in variables(server.endpoint).items():
        patch.setenv(name, value)


@pytest.fixture(autouse=True)
def prefix(server, monkeypatch):
    """Used by every test, so that none can run with the machine's own keys or endpoint."""
    _lead_to(server, monkeypatch)
    return Prefix(server)


@pytest.fixture
def recorded(project):
    """A finished run, a crashed one that is not sealed, and an imported one."""
    shutil.copytree(STORED, project.store)
    return project
