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
from discovery.motifs import find_motifs
from discovery.sections import find_sections
from discovery.spelling import ps13
from discovery.tecs import cosiatec, found_in, siatec_compress
from discovery.texture import Texture, find_grid, lag_of, played_texture, written_texture
from discovery.themes import find_themes
from discovery.trawling import compact_runs
from kernel_tools.arrays import Ints
from polyindex.errors import InputError
from polyindex.patterns.presets import Preset, load_preset
from polyindex.patterns.results import Occurrence, Pattern, Patterns

__all__ = ["Occurrence", "Pattern", "Patterns", "Preset", "discover", "find_patterns", "load_preset"]
_LONG_PATTERN = 500  # notes; fingerprinting an ostinato beyond this costs the square of its size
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
    """The patterns of `notes`. A piece of more than ``preset.max_points`` points is searched in windows."""
    if not len(notes):
        return Patterns((), notes)
    texture = texture_of(notes, preset)
    windows = -(-len(texture) // preset.max_points)
    bounds = np.arange(windows + 1) * len(texture) // windows
    locator = _Locator(notes)
    patterns, limits = [], [f"searched in {windows} separate windows of {bounds[1]:,} notes"] * (windows > 1)
    for start, stop in pairwise(bounds):
        window = texture.take(slice(start, stop))
        patterns += [locator.pattern(found, window.notes) for found in _run(window, preset, limits)]
    patterns.sort(key=lambda pattern: -pattern.rating)
    return Patterns(tuple(patterns), notes, "; ".join(dict.fromkeys(limits)))


def texture_of(notes: Notes, preset: Preset) -> Texture:
    """The piece as points: on its beat grid if it has one, and spelled as the file spells it if it does."""
    if not len(notes):
        raise InputError("the piece has no pitched notes")
    pitches = notes.morphetic.astype(np.int64)
    if not pitches.all():
        pitches = np.where(pitches, pitches, ps13(notes.pitch))
    parts, beats = notes.part, notes.beat
    for aligned in (beats, beats - lag_of(beats)):
        if ticks := find_grid(aligned, preset.grid_share):
            return written_texture(aligned, notes.beat_duration, pitches, parts, ticks)
    return played_texture(notes.onset, notes.duration, pitches, parts, preset.chord_spread)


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
        return _sections_and_themes(texture, preset)
    compress = cosiatec if preset.method == "cosiatec" else siatec_compress
    return found_in(points, compress(points), segments=preset.segments)


def _sections_and_themes(texture: Texture, preset: Preset) -> list[Found]:
    """Grow SIARCT's patterns into sections, and add a fugue's subjects or else the themes that open them."""
    chordal, melodic = (Follower(texture, preset.following, melodic=melodic) for melodic in (False, True))
    seeds = compact_runs(texture.points, **preset.trawler)
    repeats = find_sections(chordal, seeds, preset.sections, alike=preset.c, threshold=preset.inexact)
    subjects = find_imitation(melodic, preset.fugues)
    in_entries = np.zeros(len(texture), bool)
    for subject in subjects:
        in_entries[subject.cover] = True
    repeats = [repeat for repeat in repeats if in_entries[repeat.indices].mean() < _MOSTLY_EPISODE]
    if subjects and texture.ticks:
        return subjects + repeats
    return subjects + repeats + find_themes(chordal, melodic, repeats, preset.themes)


class _Locator:
    """Turns points back into the notes, seconds and bars of one piece."""

    def __init__(self, notes: Notes) -> None:
        self._onsets, self._ends, self._bars = notes.onset, notes.end, notes.bar
        self._pitches = notes.pitch.astype(np.int64)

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
        if match.transform == "inversion":
            shifts = shifts[:1]
        transposition = int(np.bincount(shifts + 256).argmax()) - 256
        start, end = float(self._onsets[indices[0]]), float(self._ends[indices].max())
        bar = self._bars.item(indices[0])
        return Occurrence(
            indices.tolist(), start, end, bar, transposition, match.score, match.exact, match.transform
        )
