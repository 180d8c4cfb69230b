from pathlib import Path

import pytest

_HERE = Path(__file__).parent


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    """A test here that names no other framework runs on Paddle."""
    for item in items:
        names = {mark.name for mark in item.iter_markers()}
        if item.path.is_relative_to(_HERE) and not names & {"torch", "mindspore"}:
            item.add_marker(pytest.mark.paddle)
