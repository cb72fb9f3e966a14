"""From a search's alignments to what is shown of a piece: its score, its places, and the reasons."""

import numpy as np

from corpus_tools.melody import Melody, melody_to_names
from corpus_tools.melody_text import note_to_name, spelling_to_name
from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints
from kernel_tools.jit import inner_kernel, kernel
from polyindex.melody.aligning import Alignments
from polyindex.melody.appraising import TRAIT_NAMES
from polyindex.melody.settings import LIMITS, PLACING, SETTINGS
from polyindex.melody.tune import PITCH, Tune
from polyindex.ranking import Explanation, Match

_BELOW_ONE = 0.994  # only a literal match shows as 1.00


def loss_to_score(loss: Floats | float, length: int) -> Floats:
    """The share of a tune's points that is kept. The first points lost count little, as all lose some."""
    forgiven, range_ = SETTINGS.score.forgiven, SETTINGS.score.range
    counted = loss - forgiven * range_ * (1 - np.exp(-np.maximum(loss, 0) / range_))
    return np.asarray(1 - counted / length)


def scores_of(found: Alignments) -> Floats:
    """The score of each row."""
    length = found.notes.shape[1]
    scores = loss_to_score(length - found.merit.round(4), length).clip(0.001, _BELOW_ONE)
    return np.where(found.is_literal, 1.0, scores.round(6))


def distinct_places(found: Alignments, rows: Ints) -> Ints:
    """Of one piece's rows, one for each good place. The first is the earliest of those as good as any."""
    return _distinct_places(
        found, rows[np.argsort(-found.points[rows] - found.is_literal[rows] * 1e3, kind="stable")]
    )


@kernel
def _distinct_places(found: Alignments, rows: Ints) -> Ints:
    best, count, shown = rows[0], 0, 0
    slack = PLACING.as_good[found.is_literal[best] * 1] * min(found.notes.shape[1], PLACING.as_good_notes)
    for row in rows:
        is_new = found.points[row] >= PLACING.score_share * found.points[best]
        for better in range(count if is_new else 0):
            is_new = is_new and not _is_same_place(found, row, rows[better])
        if is_new:
            is_as_good = found.is_literal[row] or found.points[row] >= found.points[best] - slack
            shown = count if is_as_good and found.start[row] < found.start[rows[shown]] else shown
            rows[count], count = row, count + 1
    rows[0], rows[shown] = rows[shown], rows[0]
    return rows[:count]


@inner_kernel
def _is_same_place(found: Alignments, row: int, other: int) -> bool:
    """Whether two alignments put many query notes at the same times. Entries that only overlap do not."""
    if abs(found.start[row] - found.start[other]) > found.seconds[row] + found.seconds[other]:
        return False
    matched = together = 0
    for here in range(found.times.shape[1]):
        matched += found.notes[row, here] >= 0
        together += abs(found.times[row, here] - found.times[other, here]) < 2 * LIMITS.together
    return bool(together > PLACING.same_share * matched)


def to_matches(found: Alignments, rows: Ints, scores: Floats, melody: Melody, tune: Tune) -> list[Match]:
    """The rows as matches with these scores."""
    asked, matches = melody.notes.onset.tolist(), []
    columns = found.notes[rows], scores, found.transposition[rows], found.seconds[rows]
    for path, score, shift, seconds in zip(*(column.tolist() for column in columns), strict=True):
        matched = [here for here, note in enumerate(path) if note >= 0]
        tempo_ratio = (
            round((asked[matched[-1]] - asked[matched[0]]) / seconds, 3) if tune.has_rhythm else None
        )
        indices = path if len(matched) == len(path) else [path[here] for here in matched]
        matches.append(Match(indices, score, matched, shift if tune.rule == PITCH else None, tempo_ratio))
    return matches


def _name_found(notes: Notes, note: int, query: Notes, step: int) -> str:
    """MIDI spells nothing, so a note that is the query's own, in any octave, is spelt as it was typed."""
    pitch = notes.pitch.item(note)
    octaves, semitones = divmod(pitch - query.pitch.item(step), 12)
    if semitones or notes.morphetic[note] or not query.morphetic[step]:
        return note_to_name(notes, note)
    return spelling_to_name(pitch, query.morphetic.item(step) + 7 * octaves)


def explain(found: Alignments, row: int, melody: Melody, notes: Notes, score: float) -> Explanation:
    """The points of each query note and of each trait, which add up to the score."""
    length, parts = len(melody.notes), []
    columns = found.notes[row].tolist(), melody_to_names(melody), found.note_points[row].tolist()
    for here, (note, name, points) in enumerate(zip(*columns, strict=True), 1):
        found_as = _name_found(notes, note, melody.notes, here - 1) if note >= 0 else ""
        where = f"{found_as} at {notes.onset[note]:.2f} s" if found_as else "missed"
        parts.append(Explanation(f"note {here}, {name}: {where}", points))
    other_mode = found.points.item(row) - sum(part.value for part in parts)
    others = [
        ("the tune is in the other mode", other_mode),
        *zip(TRAIT_NAMES, (-found.losses[row]).tolist(), strict=True),
    ]
    label = "every note is just as asked" if found.is_literal[row] else "the first points lost count for less"
    others.append((label, score * length - found.merit.item(row)))
    parts += [Explanation(*other) for other in others if abs(other[1]) > 1e-4]
    return Explanation(f"the points below, out of {length}", score, parts)
