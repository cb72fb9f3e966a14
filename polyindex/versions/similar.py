"""The pieces that share music with one piece. `duplicates` and `split` rest on the same search."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from corpus_tools.notes import Notes
from kernel_tools.arrays import Mask
from polyindex.errors import warn
from polyindex.passages.probe import Probe, make_probe
from polyindex.store.peers import total
from polyindex.store.rows import id_to_key
from polyindex.store.snapshot import RecordSet
from polyindex.versions.comparing import compare, is_too_short, with_harmony, with_variant
from polyindex.versions.harmony import nearest_outlines
from polyindex.versions.results import Version
from polyindex.versions.settings import SETTINGS
from polyindex.versions.shortlist import find_candidates
from polyindex.versions.variants import find_variants
from polyindex.words.chords import FRAME

LeftOut = Callable[[int], bool]
TOO_SHORT = "too short to judge: it may be an excerpt of any piece. 'polyindex search' finds a few notes"


class Effort(NamedTuple):
    """How far a search looks. ``config/versions.toml`` explains the fields."""

    postings: int
    pieces: int
    alike: int
    outlines: int
    tunes: int

    @classmethod
    def for_top(cls, top: int) -> "Effort":
        """What `similar` spends on so many hits."""
        usual = cls(**SETTINGS.effort.similar._asdict())
        return usual._replace(
            pieces=max(usual.pieces, 2 * top), alike=max(usual.alike, top + 1), tunes=max(usual.tunes, top)
        )


def find_similar(
    pieces: RecordSet, allowed: Mask, notes: Notes, top: int, left_out: LeftOut
) -> list[Version]:
    """The best hits for notes at the store's precision. It warns if finding none would mean nothing."""
    probe = make_probe(pieces, notes)
    hits = rank_versions(pieces, allowed, probe, top, left_out)[:top]
    if is_too_short(probe) and not total("versions", len(hits)):
        warn(f"the piece is {TOO_SHORT}")
    return hits


def rank_versions(
    pieces: RecordSet, allowed: Mask, probe: Probe, top: int, left_out: LeftOut = lambda _: False
) -> list[Version]:
    """All the hits that a search for `top` of them meets, best first."""
    return best_first(find_versions(pieces, allowed, probe, Effort.for_top(top), left_out).values())


def best_first(hits: Iterable[Version]) -> list[Version]:
    """The order of hits, whichever shards they come from. A version may score as much as a copy."""
    return sorted(hits, key=lambda hit: (-hit.score, hit.relation != "copy", id_to_key(hit.id)))


def find_versions(
    pieces: RecordSet, allowed: Mask, probe: Probe, effort: Effort, left_out: LeftOut
) -> dict[int, Version]:
    """The hits by their records' numbers: by shared notes, then by chords, then as variants of a tune.

    More effort, or fewer allowed pieces, never loses a leak among those that are still allowed.
    """
    candidates = find_candidates(pieces, allowed, probe, effort.postings, effort.alike)
    others = islice((each for each in candidates if not left_out(each.number)), effort.pieces)
    found = {each.number: hit for each in others if (hit := compare(pieces, probe, each))}
    if effort.outlines and len(probe.frames) * FRAME >= SETTINGS.harmony.hit_seconds:
        rest = allowed.copy()
        rest[[number for number, hit in found.items() if hit.is_leak]] = False
        nearest = nearest_outlines(pieces, rest, probe.frames, effort.outlines + 1)
        for number, shift in [each for each in nearest if not left_out(each[0])][: effort.outlines]:
            if hit := with_harmony(pieces, probe, number, shift, found.get(number)):
                found[number] = hit
    for variant in find_variants(pieces, allowed, probe.plain, effort.tunes, left_out):
        found[variant.number] = with_variant(pieces, probe, variant, found.get(variant.number))
    return found
