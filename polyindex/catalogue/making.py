"""The steps of a catalogue: list each piece, join themes with pieces, seek them there, and sort out works."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby, islice, pairwise

from scipy.cluster.hierarchy import DisjointSet

from kernel_tools.arrays import Mask
from polyindex.catalogue.catalogue import Catalogue
from polyindex.catalogue.entries import Entry, Recurrence
from polyindex.catalogue.listing import Listed, ListingJob, list_piece
from polyindex.catalogue.recurring import Found, Sought, seek_themes
from polyindex.catalogue.windows import likely_holders
from polyindex.contents import in_id_order, patterns_of
from polyindex.errors import InputError
from polyindex.patterns.statements import THEME_KINDS, has_patterns
from polyindex.store.handle import Handle
from polyindex.store.snapshot import Snapshot
from polyindex.versions.tasks import Scope, share_out
from polyindex.workers import Progress, Workers

_NEIGHBOURS = 100  # pieces whose themes one task seeks


def make_catalogue(
    snapshot: Snapshot, scope: Scope, where: str | None, workers: Workers, progress: Progress
) -> Catalogue:
    """The catalogue of the pieces in `scope`, which the filter `where` has chosen."""
    pieces, allowed = scope.open()
    numbers = in_id_order(pieces, allowed)
    remarks = _check(snapshot, allowed)
    task = partial(list_piece, Handle.of(snapshot))
    listed = share_out(scope, task, _jobs(snapshot, numbers), workers, partial(progress, "engraving themes"))
    listed.sort(key=lambda each: each.entry.number)
    sought, found = _to_seek(listed, numbers), list[Found]()
    groups = (sought[start : start + _NEIGHBOURS] for start in range(0, len(sought), _NEIGHBOURS))
    for some in workers.map(partial(seek_themes, scope), groups):
        found += some
        progress("seeking themes", len(found), len(sought))
    entries = [each.entry for each in listed]
    _add_recurrences(dict(zip(numbers, entries, strict=True)), found)
    drawings = {
        theme.id: drawing
        for each in listed
        for theme, drawing in zip(each.entry.themes, each.drawings, strict=True)
    }
    return Catalogue(entries, drawings, where or "", remarks)


def _check(snapshot: Snapshot, allowed: Mask) -> list[str]:
    """A remark on the pieces whose themes are not known yet."""
    if not allowed.any():
        raise InputError("nothing passes the filter" if len(snapshot.pieces) else "the index holds no pieces")
    waiting = int((allowed & ~has_patterns(snapshot)).sum())
    advice = "run 'polyindex index' without --no-patterns"
    if waiting == allowed.sum():
        raise InputError(f"the index holds no patterns of these pieces: {advice}")
    return [f"The themes of {waiting:,} piece(s) are not in the index yet: {advice}."] if waiting else []


def _jobs(snapshot: Snapshot, numbers: list[int]) -> list[ListingJob]:
    patterns, keys = snapshot.patterns, snapshot.pieces.keys[numbers]
    themes = [
        at for at in patterns_of(patterns, patterns.live, keys) if patterns.details(at)["kind"] in THEME_KINDS
    ]
    by_piece = {key: list(own) for key, own in groupby(themes, patterns.column("piece").item)}
    return [
        ListingJob(place, number, by_piece.get(keys.item(place), [])) for place, number in enumerate(numbers)
    ]


def _to_seek(listed: Sequence[Listed], numbers: list[int]) -> list[Sought]:
    themes = [windows for each in listed for windows in each.theme_windows]
    places = likely_holders(themes, [each.windows for each in listed])
    holders = ({numbers[place] for place in own} for own in places)
    return [
        Sought(number, each.lines, list(islice(holders, len(each.lines))))
        for number, each in zip(numbers, listed, strict=True)
    ]


def _add_recurrences(entries: dict[int, Entry], found: list[Found]) -> None:
    """Each theme gets its best place in each work but its own."""
    works = DisjointSet(entries)
    for one, other in (pair for each in found for work in each.works for pair in pairwise(work)):
        works.merge(one, other)
    firsts = {works[number]: entry for number, entry in reversed(entries.items())}
    for number, _, recurrences in found:
        entry, first = entries[number], firsts[works[number]]
        entry.version_of = None if first is entry else first.id
        for theme, places in zip(entry.themes, recurrences, strict=True):
            best: dict[int, Recurrence] = {}
            for other in sorted(places, key=lambda other: (-places[other].score, entries[other].number)):
                best.setdefault(works[other], places[other])
            theme.recurrences = [place for work, place in best.items() if work != works[number]]
