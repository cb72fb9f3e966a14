import pytest

import polyindex
from tests.polyindex.indexing.building import write


@pytest.fixture
def music(tmp_path):
    return write(tmp_path / "music", {"a.mid": 1, "b.mid": 2, "sub/c.mid": 3, "sub/d.mid": 4})


@pytest.fixture
def index(tmp_path):
    return polyindex.Index.create(tmp_path / "ix")
