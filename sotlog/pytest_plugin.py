"""The fixture `sotlog_record`. pytest loads this for every suite, so it imports nothing more."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from sotlog.testing import Recorded


@pytest.fixture
def sotlog_record(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Callable[..., AbstractContextManager["Recorded"]]:
    """`with sotlog_record() as run:` records the block. Then `run.check("break_sites")`."""
    from sotlog.testing import recorded

    store = tmp_path_factory.mktemp("sotlog")
    return lambda name=request.node.name: recorded(store, name)
