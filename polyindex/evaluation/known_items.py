"""Known-item queries: a phrase from a piece, as someone might play it, with that piece as the answer."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from corpus_tools.notes import Notes
from corpus_tools.top_line import top_line
from kernel_tools.arrays import Floats
from polyindex.errors import InputError, require_type
from polyindex.evaluation.trec import Qrels, format_qrels
from polyindex.index import AnyPath, Index
from polyindex.words.voice import split_parts

_LENGTHS = range(12, 19)  # notes
# A phrase that someone could remember and play:
_MIN_PITCHES, _MAX_LEAP, _MAX_RANGE = 5, 12, 24
_MIN_GAP, _MAX_GAP = 0.06, 2.5  # seconds between onsets
_MIN_NEW_PAIRS = 0.6  # the share of its pairs of neighbouring notes that differ; figuration has few
_TOP_PARTS = 7  # semitones; a part that lies further below the highest is taken for accompaniment
_SHIFTS = (-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6)
_TEMPO_CHANGE = 1.1, 1.4  # faster or slower by a factor between these
_WRONG, _DROPPED, _ADDED, _JITTER = 0.10, 0.05, 0.05, 0.15
_SLIPS = (-2, -1, 1, 2)
_TRIES_A_PIECE = 20


@dataclass
class QuerySet:
    """Queries, each a list of ``[onset, pitch, duration]``, and their qrels. `evaluate` takes both."""

    queries: dict[str, list[list[float]]]
    qrels: Qrels

    def write(self, out: AnyPath) -> tuple[Path, Path]:
        """Save both under the names that `new_paths` gives, and return them."""
        paths = new_paths(Path(out))
        lines = (json.dumps({"id": name, "notes": notes}) + "\n" for name, notes in self.queries.items())
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        for path, text in zip(paths, ("".join(lines), format_qrels(self.qrels)), strict=True):
            with path.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
        return paths


def new_paths(out: Path) -> tuple[Path, Path]:
    """``OUT/queries.jsonl`` and ``OUT/qrels.txt``, or ``NAME.jsonl`` and ``NAME.qrels``. Both are new."""
    if out.suffix.lower() == ".jsonl":
        paths = out, out.with_suffix(".qrels")
    else:
        paths = out / "queries.jsonl", out / "qrels.txt"
    for path in (*paths, *([] if out.is_dir() else [out])):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} already exists: give another name, or remove it")
    return paths


def make_queries(
    index: Index, *, count: int = 100, errors: bool = False, seed: int = 0, where: str | None = None
) -> QuerySet:
    """Draw phrases of 12 to 18 notes from the index's pieces, each in another key and tempo.

    Every piece is used once before any is used twice. There are fewer than `count` only if the pieces
    run out of phrases.

    Parameters
    ----------
    errors
        Whether to play badly: 10% wrong notes, 5% dropped, 5% added, and 15% jitter in timing.
    seed
        The same seed and pieces give the same phrases, with and without `errors`.
    where
        A filter on the pieces to draw from.

    Examples
    --------
    >>> made = make_queries(index, count=50, errors=True)  # doctest: +SKIP
    >>> evaluate(index, made.queries, made.qrels).mrr  # doctest: +SKIP
    """
    require_type("the index", index, Index, "an Index, as from Index.open(folder)")
    for label, number in (("the count", count), ("the seed", seed)):
        require_type(label, number, Integral, "a whole number")
    if count < 1 or seed < 0:
        raise InputError("the count must be at least 1, and the seed at least 0")
    drawing, playing, slipping = np.random.default_rng(seed).spawn(3)
    made = QuerySet({}, {})
    for number, (piece, phrase) in enumerate(islice(_phrases(index, where, drawing), count), 1):
        rows = _move(phrase, playing)
        rows = _add_errors(rows, slipping) if errors else rows
        name = f"q{number:0{len(str(count))}d}"
        made.queries[name] = [[round(t, 3), int(pitch), round(span, 3)] for t, pitch, span in rows.tolist()]
        made.qrels[name] = {piece: 1}
    if not made.queries:
        raise InputError(
            f"no piece {'that passes the filter ' * bool(where)}has a melody of 12 notes or more"
        )
    return made


def _phrases(index: Index, where: str | None, random: np.random.Generator) -> Iterator[tuple[str, Notes]]:
    pieces, seen = index.pieces(where=where), set()
    order = random.permutation(len(pieces)).tolist()
    for _ in range(_TRIES_A_PIECE):
        for place in order:
            piece = pieces[place].id
            phrase = _draw_phrase(index.notes(piece), index.profile.voice.chord_seconds, random)
            if phrase is not None and (piece, phrase.pitch.tobytes()) not in seen:
                seen.add((piece, phrase.pitch.tobytes()))
                yield piece, phrase


def _draw_phrase(notes: Notes, chord_seconds: float, random: np.random.Generator) -> Notes | None:
    """A phrase from the top line of one of the highest parts that have any."""
    lines = [part.take(top_line(part, chord_seconds)) for part in map(notes.take, split_parts(notes))]
    for length in range(int(random.choice(_LENGTHS)), _LENGTHS[0] - 1, -1):
        found = [(line, starts) for line in lines if len(starts := _phrase_starts(line, length))]
        if found:
            heights = np.array([np.median(line.pitch) for line, _ in found])
            weights = (heights >= heights.max() - _TOP_PARTS) * [len(starts) for _, starts in found]
            line, starts = found[random.choice(len(found), p=weights / weights.sum())]
            start = int(random.choice(starts))
            return line.take(slice(start, start + length))
    return None


def _phrase_starts(line: Notes, length: int) -> np.ndarray:
    if len(line) < length:
        return np.empty(0, np.int64)
    pitches = sliding_window_view(line.pitch.astype(np.int64), length)
    gaps = sliding_window_view(np.diff(line.onset), length - 1)

    def distinct(values: np.ndarray) -> np.ndarray:
        return np.asarray(1 + np.count_nonzero(np.diff(np.sort(values)), axis=1))

    return np.flatnonzero(
        (distinct(pitches) >= _MIN_PITCHES)
        & (distinct(pitches[:, :-1] << 7 | pitches[:, 1:]) >= _MIN_NEW_PAIRS * (length - 1))
        & (abs(np.diff(pitches)).max(axis=1) <= _MAX_LEAP)
        & (np.ptp(pitches, axis=1) <= _MAX_RANGE)
        & ((gaps >= _MIN_GAP) & (gaps <= _MAX_GAP)).all(axis=1)
    )


def _move(phrase: Notes, random: np.random.Generator) -> Floats:
    """Rows of onset, pitch and duration, from time 0, in another key and tempo."""
    pitch = phrase.pitch.astype(np.int64)
    shift = random.choice([step for step in _SHIFTS if -pitch.min() <= step <= 127 - pitch.max()])
    stretch = random.uniform(*_TEMPO_CHANGE) ** random.choice([-1, 1])
    duration = np.minimum(phrase.duration, np.append(np.diff(phrase.onset), _MAX_GAP))
    return np.column_stack([(phrase.onset - phrase.onset[0]) * stretch, pitch + shift, duration * stretch])


def _add_errors(rows: Floats, random: np.random.Generator) -> Floats:
    """A dropped note leaves its time to the one before; an added one takes half of that note's."""
    rows = rows[np.append(True, random.random(len(rows) - 1) >= _DROPPED)]
    gaps = np.append(np.diff(rows[:, 0]), max(rows[-1, 2], _MIN_GAP))
    copies = 1 + (random.random(len(rows)) < _ADDED)
    origins = np.repeat(np.arange(len(rows)), copies)
    is_wrong = (random.random(len(origins)) < _WRONG) | np.append(False, np.diff(origins) == 0)
    pitch = (rows[origins, 1] + is_wrong * random.choice(_SLIPS, len(origins))).clip(0, 127)
    scale = random.lognormal(0, _JITTER, len(origins)) / copies[origins]
    gaps = gaps[origins] * scale
    return np.column_stack([np.append(0, np.cumsum(gaps[:-1])), pitch, rows[origins, 2] * scale])
