"""From a piece's notes to its patterns."""

from dataclasses import replace
from itertools import pairwise
from os import PathLike
from typing import Any

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.notes import Notes
from corpus_tools.reading import to_notes
from discovery.cfp import Rated, exemplars, rate_runs
from discovery.fingerprints import Fingerprinter
from discovery.following import Follower
from discovery.found import Found, Match
from discovery.imitation import find_imitation
from discovery.lines import melody
from discovery.motifs import find_motifs
from discovery.sections import find_sections
from discovery.tecs import cosiatec, found_in, siatec_compress
from discovery.texture import Texture, merged
from discovery.themes import find_themes
from discovery.trawling import compact_runs
from kernel_tools.arrays import Floats, Ints
from polyindex.errors import InputError
from polyindex.patterns.presets import Preset, load_preset
from polyindex.patterns.results import Occurrence, Pattern, Patterns
from polyindex.patterns.textures import lines_of, place
from polyindex.store.note_columns import as_stored

__all__ = ["Occurrence", "Pattern", "Patterns", "Preset", "discover", "find_patterns", "load_preset"]
_LONG_PATTERN = 500  # notes; fingerprinting an ostinato beyond this costs the square of its size
_ORDER = ("subject", "countersubject", "section", "motif", "pattern")
_EPISODE = 8  # lengths of a subject for which a fugue is taken to go on after an entry
_MOSTLY_EPISODE = 0.3  # a repeat with more of its notes in entries than this is just those entries


def discover(source: Any, preset: str | PathLike[str] = "default", **overrides: Any) -> Patterns:
    """Find the repeated sections, themes or motifs of a piece.

    Parameters
    ----------
    source
        A MIDI file, score or point-set CSV, or music in memory as for `Index.search`.
    preset
        The name of a shipped preset, or a TOML file.
    **overrides
        Settings that replace the preset's, such as ``b=12`` or ``themes={"count": 3}``.

    Examples
    --------
    >>> for pattern in discover("fugue.mid"):  # doctest: +SKIP
    ...     print(pattern.kind, [occurrence.bar for occurrence in pattern.occurrences])
    """
    settings = load_preset(preset, **overrides)
    try:
        return find_patterns(to_notes(source), settings)
    except ReadError as error:
        raise InputError(str(error)) from None


def find_patterns(notes: Notes, preset: Preset) -> Patterns:
    """The patterns of `notes`. More than ``preset.max_points`` points are searched in windows.

    Times are taken at the precision of the index, so that a file and its stored notes give the same.
    """
    if not len(notes):
        return Patterns((), notes)
    stored, limits = as_stored(notes), list[str]()
    placed, locator = place(stored, preset), _Locator(stored)
    texture = melody(lines_of(stored, placed)) if preset.method == "motifs" else merged(placed)
    patterns = [
        locator.pattern(found, window.notes)
        for window in _windows(texture, preset.max_points, limits)
        for found in _run(window, preset, limits)
    ]
    patterns.sort(key=_precedence)
    if preset.method == "themes":
        subjects = [pattern for pattern in patterns if pattern.kind != "section"]
        lines = lines_of(stored, placed)
        themes = find_themes(lines, preset.themes, preset.following, _fugal_spans(subjects))
        patterns[len(subjects) : len(subjects)] = [locator.pattern(t, lines.texture.notes) for t in themes]
    return Patterns(tuple(patterns), notes, "; ".join(dict.fromkeys(limits)))


def _precedence(pattern: Pattern) -> tuple[int, float]:
    """Subjects come in their order, and other patterns kind by kind with the best rated first."""
    return _ORDER.index(pattern.kind), pattern.indices[0] if pattern.kind == "subject" else -pattern.rating


def _windows(texture: Texture, most: int, limits: list[str]) -> list[Texture]:
    count = -(-len(texture) // most)
    bounds = np.arange(count + 1) * len(texture) // count
    limits += [f"searched in {count} separate windows of {bounds[1]:,} notes"] * (count > 1)
    return [texture.take(slice(start, stop)) for start, stop in pairwise(bounds)]


def _fugal_spans(subjects: list[Pattern]) -> Floats:
    """The seconds that belong to the entries of subjects, and to the episodes around them."""
    spans = [(each.start, each.end) for subject in subjects for each in subject.occurrences]
    return np.array([(start, end + _EPISODE * (end - start)) for start, end in spans]).reshape(-1, 2)


def fingerprinter_of(texture: Texture, preset: Preset) -> Fingerprinter:
    """The preset's fingerprinter for this texture. Off the grid, each chord counts as a crotchet."""
    return replace(preset.fingerprint, ticks=texture.ticks or 1)


def trawled(points: Ints, preset: Preset, limits: list[str]) -> list[Rated]:
    """SIARCT's rated patterns. If they have to be capped, `limits` is told."""
    runs = compact_runs(points, **preset.trawler).distinct(points)
    sizes = runs.subsets.sizes
    affordable = np.flatnonzero(np.cumsum(sizes * (1 + sizes / _LONG_PATTERN)) <= preset.max_trawled)
    if len(affordable) < len(runs):
        limits.append("so repetitive that only the first of SIARCT's patterns were rated")
    return rate_runs(points, runs.take(affordable))


def _run(texture: Texture, preset: Preset, limits: list[str]) -> list[Found]:
    points = texture.points
    if preset.method == "siarct-cfp":
        rated, fingerprinter = trawled(points, preset, limits), fingerprinter_of(texture, preset)
        return exemplars(points, rated, c=preset.c, inexact=preset.inexact, fingerprinter=fingerprinter)
    if preset.method == "motifs":
        return find_motifs(texture, preset.motifs, preset.following, **preset.trawler)
    if preset.method == "themes":
        return _subjects_and_sections(texture, preset)
    compress = cosiatec if preset.method == "cosiatec" else siatec_compress
    return found_in(points, compress(points), segments=preset.segments)


def _subjects_and_sections(texture: Texture, preset: Preset) -> list[Found]:
    """Grow SIARCT's patterns into sections, and add a fugue's subjects."""
    follower = Follower(texture, preset.following, melodic=False)
    seeds = compact_runs(texture.points, **preset.trawler)
    repeats = find_sections(follower, seeds, preset.sections, alike=preset.c, threshold=preset.inexact)
    subjects = find_imitation(texture, preset.fugues, preset.following)
    in_entries = np.zeros(len(texture), bool)
    for subject in subjects:
        in_entries[subject.cover] = True
    return subjects + [repeat for repeat in repeats if in_entries[repeat.indices].mean() < _MOSTLY_EPISODE]


class _Locator:
    """Turns points back into the notes, seconds and bars of one piece."""

    def __init__(self, notes: Notes) -> None:
        self._onsets, self._ends, self._bars = notes.onset, notes.end, notes.bar
        self._pitches = notes.pitch.astype(np.int64)
        # All lists share these integers. An ostinato's occurrences would otherwise take gigabytes.
        self._indices = np.arange(len(notes)).astype(object)

    def pattern(self, found: Found, note_of: Ints) -> Pattern:
        exemplar = note_of[found.indices]
        occurrences = [self._occurrence(match, exemplar, note_of) for match in found.matches]
        indices = np.sort(exemplar).tolist()
        return Pattern(indices, found.kind, float(found.rating), found.category_size, occurrences)

    def _occurrence(self, match: Match, exemplar: Ints, note_of: Ints) -> Occurrence:
        indices = np.sort(note_of[match.indices])
        if match.images is None:
            shifts = (self._pitches[indices, None] - self._pitches[exemplar[:64]]).ravel()
        else:
            shifts = (self._pitches[note_of[match.images]] - self._pitches[exemplar])[match.images >= 0]
        if match.transform.startswith("inver"):
            shifts = shifts[:1]
        transposition = int(np.bincount(shifts + 256).argmax()) - 256
        start, end = round(self._onsets.item(indices[0]), 3), round(float(self._ends[indices].max()), 3)
        bar = self._bars.item(indices[0])
        return Occurrence(
            self._indices[indices].tolist(),
            start,
            end,
            bar,
            transposition,
            round(match.score, 3),
            match.exact,
            match.transform,
        )
