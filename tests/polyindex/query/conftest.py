import pytest

from tests.polyindex.query.building import build, doodle


@pytest.fixture(scope="session")
def doodles(tmp_path_factory):
    """Words of three notes, in four segments (one without any word), with deletions, twins and patterns."""
    lengths = [40, 5, 70, 34, 12, 66, 25, 3, 50, 9, 31, 45]
    pieces = [(f"piece{seed}", doodle(seed, length)) for seed, length in enumerate(lengths)]
    return build(
        tmp_path_factory.mktemp("doodles"),
        dict(pieces[:5]),
        {"tiny": doodle(0, 2)},
        dict(pieces[5:9], twin=doodle(0, 40)),
        dict(pieces[9:], odd=[(0, 60, 1), (1, 65, 1), (2, 70, 1)]),
        n=3,
        deleted=["piece2", "piece8", "odd"],
        patterns={f"{name}#p1": rows[:14] for name, rows in pieces},
    )
