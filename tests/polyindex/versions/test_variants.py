from functools import cache

import numpy as np
import pytest

from polyindex.passages.plain_notes import Plain
from polyindex.versions.settings import SETTINGS
from polyindex.versions.tunes import to_tune
from polyindex.versions.variants import align_tunes
from tests.music import accompaniment, moved, tune
from tests.polyindex.versions.songs import build, varied

FAMILIES, SINGERS = range(6), range(4)


def as_tune(rows):
    onset, pitch, duration = map(np.array, zip(*sorted(rows), strict=True))
    return to_tune(Plain(onset, duration, pitch))


def slow_points(own, other, shift):
    costs = SETTINGS.tune

    @cache
    def best(one, two):
        """The points of the first notes of each, trying every length of a last gap."""
        options = [best(one - gap, two) - costs.gap - costs.skip * gap for gap in range(1, one + 1)]
        options += [best(one, two - gap) - costs.gap - costs.skip * gap for gap in range(1, two + 1)]
        if one and two:
            a, b = one - 1, two - 1
            apart = abs(own.pitch[a] + own.centres[0] + shift - other.pitch[b] - other.centres[0])
            gain = 1 if apart == 0 else 0 if apart <= 2 else -costs.leap
            for off in (own.length[a] - other.length[b], own.turn[a] - other.turn[b]):
                gain -= costs.rhythm * min(abs(off), 1)
            options.append(best(a, b) + gain * min(own.weight[a], other.weight[b]))
        return max(options, default=0)

    return best(len(own.pitch), len(other.pitch))


@pytest.fixture(scope="module")
def folk(tmp_path_factory):
    pieces = {
        f"{family}-{singer}": [moved(varied(tune(family, 48), 10 * family + singer), singer, 1 + singer / 3)]
        for family in FAMILIES
        for singer in SINGERS
    }
    return build(tmp_path_factory.mktemp("folk"), pieces)


@pytest.mark.parametrize("seed", range(4))
def test_the_alignment_is_the_best_one(seed):
    own, other = as_tune(tune(seed, 20)), as_tune(moved(varied(tune(seed // 2, 26), seed), 3))
    (likeness,), (shift,) = align_tunes(own, other)
    size = (len(own.pitch) * len(other.pitch)) ** 0.5
    assert likeness == pytest.approx(slow_points(own, other, shift) / size, abs=1e-5)


def test_key_and_tempo_do_not_count():
    (likeness,), (shift,) = align_tunes(as_tune(tune(1, 40)), as_tune(moved(tune(1, 40), -17, 0.1, 5)))
    assert (likeness, shift) == (1, -17)


def test_only_a_short_single_line_is_a_tune():
    assert as_tune(tune(1, 40) + accompaniment(1, 20)) is as_tune(tune(1, 8)) is as_tune(tune(1, 900)) is None


def test_a_family_comes_first_and_no_stranger_convinces(folk):
    relations = set()
    for piece in folk.pieces():
        hits = folk.similar(piece.id)
        assert [hit.id[0] for hit in hits[:3]] == [piece.id[0]] * 3
        assert not any(hit.convincing for hit in hits[3:])
        assert folk.similar(piece.id, top=2) == hits[:2]
        relations |= {hit.relation for hit in hits if hit.convincing}
    assert "tune" in relations


def test_a_variant_has_its_transposition_and_obeys_where(folk):
    (hit,) = folk.similar("2-0.mid", where="id:2-3.mid")
    assert hit.longest.transposition == 3


def test_a_split_keeps_each_family_together(folk):
    assert len({(row.id[0], row.group, row.side) for row in folk.split(0.5, jobs=1)}) == len(FAMILIES)
