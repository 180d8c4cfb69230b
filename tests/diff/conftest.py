import pytest

import sotlog
from tests.diff.runs import write


@pytest.fixture
def compare(project):
    def compare(old, new, **options):
        write(project, "a", old)
        write(project, "b", new)
        return sotlog.open(project.store).diff("a", "b", **options)

    return compare
