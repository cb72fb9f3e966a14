"""Pictures of discovery: occurrences on a piano roll, similarity matrices, and matching scores over time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from corpus_tools.melody_text import pitch_to_name
from corpus_tools.notes import Notes
from discovery import categorise, p2_scores, similarity_matrix
from kernel_tools.arrays import Floats, Ints
from polyindex.errors import InputError
from polyindex.extras import require
from polyindex.patterns.finding import fingerprinter_of, trawled
from polyindex.patterns.presets import Preset
from polyindex.patterns.results import Patterns
from polyindex.patterns.textures import texture_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Curves = Mapping[str, tuple[Floats, Floats]]
_MOST_PATTERNS = 20
_MOST_CURVES = 6
_MOST_IN_MATRIX = 300
_DOTS_PER_INCH = 150
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")


def piano_roll(patterns: Patterns) -> "Figure":
    """The piece with the best patterns in colour, over one lane for each. Paler occurrences score less."""
    notes, shown = patterns.notes, patterns[:_MOST_PATTERNS]
    lanes_height = 0.3 * max(len(shown), 2)
    figure = _figure(14, 4.5 + lanes_height)
    roll, lanes = figure.subplots(2, sharex=True, height_ratios=(4, lanes_height))
    _draw_notes(roll, notes, np.arange(len(notes)), "0.75")
    # Large patterns go first, so that the themes inside them stay in sight.
    for rank, pattern in sorted(enumerate(shown), key=lambda entry: -entry[1].size):
        colour = _COLOURS[rank % len(_COLOURS)]
        _draw_notes(roll, notes, np.concatenate([found.indices for found in pattern.occurrences]), colour)
        for found in pattern.occurrences:
            style = {"alpha": 0.15 + 0.85 * found.score**3, "hatch": "////" if found.transform else None}
            length = found.end - found.start
            lanes.barh(rank, length, 0.7, found.start, color=colour, edgecolor="white", **style)
    labels = [f"{rank} {pattern.kind}, {pattern.size} notes" for rank, pattern in enumerate(shown, 1)]
    lanes.set_yticks(range(len(shown)), labels)
    lanes.set(xlabel="seconds (pale: varied; hatched: transformed)", ylim=(max(len(shown), 1) - 0.4, -0.6))
    roll.set_title(f"Patterns: {_some_of(len(shown), len(patterns))}")
    lowest, highest = roll.get_ylim()
    octaves = [pitch for pitch in range(0, 128, 12) if lowest - 6 <= pitch <= highest + 6]
    roll.set_yticks(octaves, [pitch_to_name(pitch) for pitch in octaves])
    roll.grid(axis="y", color="0.92")
    roll.set_axisbelow(True)
    roll.use_sticky_edges = lanes.use_sticky_edges = False
    lanes.margins(x=0.01)
    return figure


def _some_of(shown: int, total: int) -> str:
    return str(total) if shown == total else f"the best {shown} of {total}"


def _draw_notes(axes: "Axes", notes: Notes, indices: Ints, colour: str) -> None:
    shortest = np.ptp(notes.onset) / 1500 if len(notes) else 0
    starts, lengths = notes.onset[indices], np.maximum(notes.duration[indices], shortest)
    axes.hlines(notes.pitch[indices], starts, starts + lengths, colour, lw=2.5)
    axes.margins(x=0.01)


def similarity_matrices(notes: Notes, preset: Preset) -> "Figure":
    """How alike SIARCT's best patterns are, in order of rating and by category: Figure 3 of the paper."""
    figure = _figure(11, 5.2)
    texture = texture_of(notes, preset).take(slice(preset.max_points))
    rated, fingerprinter = trawled(texture.points, preset, []), fingerprinter_of(texture, preset)
    if not rated:
        raise InputError("SIARCT finds no pattern here, so there is no matrix to draw")
    patterns = [texture.points[each.indices] for each in rated[:_MOST_IN_MATRIX]]
    matrix = similarity_matrix(patterns, fingerprinter=fingerprinter)
    categories = categorise(patterns, c=preset.c, fingerprinter=fingerprinter)
    order = np.concatenate(categories)
    plain, grouped = figure.subplots(1, 2)
    extent = (0.5, len(patterns) + 0.5, len(patterns) + 0.5, 0.5)
    for axes, values in ((plain, matrix), (grouped, matrix[np.ix_(order, order)])):
        image = axes.imshow(values, cmap="Greys", vmin=0, vmax=1, extent=extent, interpolation="nearest")
    low = 0.5
    for category in categories:
        high = low + len(category)
        grouped.plot([low, high, high, low, low], [low, low, high, high, low], color=_COLOURS[1], lw=1.2)
        low = high
    plain.set_title(f"Patterns by rating: {_some_of(len(patterns), len(rated))}")
    grouped.set_title(f"In {len(categories)} categories (c = {preset.c:g})")
    figure.colorbar(image, ax=grouped, label="similarity")
    return figure


def matching_scores(patterns: Patterns, preset: Preset) -> "Figure":
    """How well the best exemplars match along the piece, by fingerprints and by P2: the paper's Figure 1C."""
    if not patterns:
        raise InputError("no pattern was found, so there are no scores to draw")
    texture, panels = texture_of(patterns.notes, preset), {}
    fingerprinter = fingerprinter_of(texture, preset)
    for rank, pattern in enumerate(patterns[:_MOST_CURVES], 1):
        query = texture.points[np.isin(texture.notes, pattern.indices)]
        bins, scores = fingerprinter.scores(query, texture.points)
        ticks, shares = p2_scores(query, texture.points)
        panels[f"{rank} {pattern.kind}, {pattern.size} notes"] = {
            "fingerprints": (bins.astype(float), scores),
            "P2": by_crotchet(ticks, shares, fingerprinter.ticks),
        }
    return score_curves(panels, "crotchets" if texture.ticks else "chords")


def by_crotchet(ticks: Ints, scores: Floats, per_crotchet: int) -> tuple[Floats, Floats]:
    """The best of the scores within each crotchet."""
    crotchets, firsts = np.unique(ticks // per_crotchet, return_index=True)
    return crotchets.astype(float), np.maximum.reduceat(scores, firsts)


def score_curves(panels: Mapping[str, Curves], unit: str) -> "Figure":
    """One titled panel for each set of named ``(times, scores)`` curves."""
    figure = _figure(11, 0.8 + 1.9 * len(panels))
    column: Sequence[Axes] = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0].tolist()
    for axes, (title, curves) in zip(column, panels.items(), strict=True):
        for colour, (name, (times, scores)) in zip(_COLOURS, curves.items(), strict=False):
            axes.plot(times[times >= 0], scores[times >= 0], color=colour, lw=1, label=name)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set(ylabel="score", ylim=(0, None))
        axes.margins(x=0.01)
    figure.legend(*column[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    column[-1].set_xlabel(f"start, in {unit}")
    return figure


def check_target(path: Path) -> None:
    """Raise an error unless a picture can be saved under this name."""
    require("plots", "matplotlib")
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise InputError(f"cannot draw to {path}: end the name with .png, .svg, .pdf or .jpg")


def save(figure: "Figure", path: Path) -> None:
    """Write a picture in the format that its name tells, making the folders on the way."""
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=_DOTS_PER_INCH)


def _figure(width: float, height: float) -> "Figure":
    require("plots", "matplotlib")
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")
