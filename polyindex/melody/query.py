"""The melody search as a Whoosh query: find anchors, align them, and look deeper if nothing is clear."""

from dataclasses import replace
from typing import Any

import numpy as np

from corpus_tools.melody import Melody, melody_to_text, pitch_to_name
from corpus_tools.notes import Floats, Notes
from polyindex.errors import QueryError
from polyindex.melody.aligning import QUICK, THOROUGH, Alignments, Effort, align
from polyindex.melody.anchors import Anchors, join_anchors, ranks_in_groups
from polyindex.melody.lookups import choose_lookups
from polyindex.melody.scanning import scan
from polyindex.melody.settings import Pass, load_settings
from polyindex.melody.tune import PITCH, make_tune
from polyindex.melody.voting import vote
from polyindex.query.base import Explanation, Ints, Match, MusicQuery, Ranking
from polyindex.store.snapshot import Mask, RecordSet

MIN_NOTES, MAX_NOTES = 4, 200
_TRIES_A_PIECE, _FINALS_A_PIECE, _MAX_PLACES = 6, 2, 64
_FINALISTS = 40  # pieces aligned thoroughly, at least


class MelodyQuery(MusicQuery):
    """A tune in any key, tempo and voice. Its score is the share of the tune's points won, from 0 to 1."""

    def __init__(self, melody: Melody, match: str = "both") -> None:
        self.remarks = []
        if len(melody.notes) < MIN_NOTES:
            raise QueryError(
                f"a melody needs at least {MIN_NOTES} notes to search for, and this one has {len(melody.notes)}"
            )
        if match == "rhythm" and not melody.has_rhythm:
            raise QueryError("matching by rhythm needs the notes' lengths, as in 'C4:1 C4:1 C4:2 C4:4'")
        if len(melody.notes) > MAX_NOTES:
            self.remarks.append(
                f"Searching for the first {MAX_NOTES} of the melody's {len(melody.notes):,} notes."
            )
            melody = replace(melody, notes=melody.notes.take(slice(MAX_NOTES)))
        self.melody, self.match, self.settings = melody, match, load_settings()
        self.tune = make_tune(melody, match, self.settings.keys)

    def __str__(self) -> str:
        return f"melody[{self.match}]({melody_to_text(self.melody)})"

    __repr__ = __unicode__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MelodyQuery) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def rank(self, records: RecordSet, allowed: Mask, top: int) -> Ranking:
        if not allowed.any():
            return Ranking(np.empty(0, np.int64), np.empty(0), lambda *_: [], lambda _: Explanation("", 0))
        passes = self.settings.passes if self.tune.rule == PITCH else self.settings.passes[-1:]
        places = _Places(self, records)
        for depth in passes:
            places.try_anchors(self._anchors(records, allowed, depth, top), max(depth.alignments, 2 * top))
            places.refine(max(_FINALISTS, top))
            if places.best_score >= self.settings.clear_score:
                break
        return places.ranking(top)

    def _anchors(self, records: RecordSet, allowed: Mask, depth: Pass, top: int) -> Anchors:
        if self.tune.rule != PITCH:
            return scan(self.tune, records, allowed)
        lookups, rows = choose_lookups(self.tune, records, self.settings.doubts, depth)
        return vote(self.tune, records, allowed, lookups, rows, max(depth.pieces, top))


class _Places:
    """The places that one search has aligned so far."""

    def __init__(self, query: MelodyQuery, records: RecordSet) -> None:
        self._query, self._records, self._settings = query, records, query.settings
        self._length = len(query.tune.onsets)
        self._parts: list[tuple[Anchors, Alignments, Mask]] = []

    def _align(self, anchors: Anchors, effort: Effort) -> Alignments:
        tune, settings = self._query.tune, self._settings
        costs = settings.costs if tune.has_rhythm else settings.costs_without_rhythm
        return align(tune, self._records, anchors, costs, settings.mode_change, effort)

    def _add(self, anchors: Anchors) -> None:
        parts = anchors, self._align(anchors, QUICK), np.zeros(len(anchors.number), bool)
        if self._parts:
            found = Alignments._make(map(np.concatenate, zip(self._found, parts[1], strict=True)))
            parts = join_anchors([self._anchors, anchors]), found, np.concatenate([self._refined, parts[2]])
        self._parts = [parts]
        self._anchors, self._found, self._refined = parts

    def try_anchors(self, anchors: Anchors, count: int) -> None:
        """Align the most promising anchors quickly, a few in each piece, and keep the rest for `ranking`."""
        anchors = anchors.take(
            np.lexsort((anchors.tick, self._records.keys[anchors.number], -anchors.promise))
        )
        ranks = ranks_in_groups(anchors.number)
        chosen = ranks < _TRIES_A_PIECE
        chosen &= np.cumsum(chosen) <= count
        self._add(anchors.take(chosen))
        self._untried = anchors.take(~chosen & (ranks < _MAX_PLACES))

    def _best_first(self) -> tuple[Ints, Ints]:
        """The aligned places, best first, and the rank of each within its piece."""
        numbers = self._anchors.number
        order = np.lexsort((self._anchors.tick, self._records.keys[numbers], -self._found.points))
        order = order[self._found.points[order] > 0]
        return order, ranks_in_groups(numbers[order])

    def refine(self, pieces: int) -> None:
        """Align thoroughly the best places of the best pieces."""
        order, ranks = self._best_first()
        finalist = np.zeros(len(self._records.live), bool)
        finalist[self._anchors.number[order[ranks == 0][:pieces]]] = True
        chosen = order[
            (ranks < _FINALS_A_PIECE) & finalist[self._anchors.number[order]] & ~self._refined[order]
        ]
        better = self._align(self._anchors.take(chosen), THOROUGH)
        gained = better.points >= self._found.points[chosen]
        for column, values in zip(self._found, better, strict=True):
            column[chosen[gained]] = values[gained]
        self._refined[chosen] = True

    @property
    def best_score(self) -> float:
        """The score of the best place so far."""
        return float(self._found.points.max(initial=0)) / self._length

    def ranking(self, top: int) -> Ranking:
        """The best pieces, each with all its places."""
        order, ranks = self._best_first()
        leaders = order[ranks == 0][: max(top, _FINALISTS // 2)]
        leading = np.zeros(len(self._records.live), bool)
        leading[self._anchors.number[leaders]] = True
        self._add(self._untried.take(leading[self._untried.number]))
        order = self._best_first()[0]
        places = self._distinct(order[leading[self._anchors.number[order]]])
        numbers = np.array(list(places), np.int64)
        points = self._found.points[[rows[0] for rows in places.values()]]
        repeats = np.array([len(rows) for rows in places.values()])
        bonus = (
            (self._length - points) * self._settings.repeat_bonus * (1 - 1 / repeats) * points / self._length
        )
        scores: Floats = np.round((points + bonus) / self._length, 6)
        best = np.lexsort((self._records.keys[numbers], -scores))[:top]
        rows_of = [places[number] for number in numbers[best].tolist()]
        return Ranking(
            numbers[best],
            scores[best],
            lambda rank, notes: [self._match(row, notes) for row in rows_of[rank]],
            lambda rank: self._explain(rows_of[rank], float(scores[best[rank]]), float(bonus[best[rank]])),
            self._settings.convincing_score,
        )

    def _distinct(self, order: Ints) -> dict[int, list[int]]:
        """By piece, the good places that are not mostly the same notes, or doublings, of a better one."""
        places: dict[int, list[int]] = {}
        taken: dict[int, list[tuple[int, int]]] = {}
        floors: dict[int, float] = {}
        paths = self._found.notes[order]
        firsts, lasts = np.where(paths < 0, paths.max(initial=0), paths).min(axis=1), paths.max(axis=1)
        columns = order, self._anchors.number[order], self._found.points[order], firsts, lasts
        for row, number, points, first, last in zip(*(column.tolist() for column in columns), strict=True):
            if points < floors.setdefault(number, points * self._settings.place_share):
                continue
            spans = taken.setdefault(number, [])
            for start, stop in spans:
                if min(last, stop) - max(first, start) > 0.75 * min(last - first, stop - start) - 1:
                    break
            else:
                spans.append((first, last))
                places.setdefault(number, []).append(row)
        return places

    def _match(self, row: int, notes: Notes) -> Match:
        tune, path = self._query.tune, self._found.notes[row].tolist()
        matched = [step for step, note in enumerate(path) if note >= 0]
        indices, tempo_ratio = [path[step] for step in matched], None
        if tune.has_rhythm and len(matched) > 1:
            asked, played = self._query.melody.notes.onset.item, notes.onset.item
            tempo_ratio = round(
                (asked(matched[-1]) - asked(matched[0])) / (played(indices[-1]) - played(indices[0])), 3
            )
        shift: Any = self._found.transposition.item(row) if tune.rule == PITCH else None
        return Match(
            indices, round(self._found.points.item(row) / self._length, 6), matched, shift, tempo_ratio
        )

    def _explain(self, rows: list[int], score: float, bonus: float) -> Explanation:
        path, gains = self._found.notes[rows[0]].tolist(), self._found.note_points[rows[0]].tolist()
        notes = self._records.notes(int(self._anchors.number[rows[0]]))
        parts = []
        for step, (note, pitch) in enumerate(zip(path, self._query.melody.notes.pitch.tolist(), strict=True)):
            found = (
                f"{pitch_to_name(int(notes.pitch[note]))} at {notes.onset[note]:.2f} s"
                if note >= 0
                else "missed"
            )
            parts.append(Explanation(f"note {step + 1}, {pitch_to_name(pitch)}: {found}", gains[step]))
        if (mode_change := self._found.points.item(rows[0]) - sum(gains)) < -1e-9:
            parts.append(Explanation("the tune is in the other mode", mode_change))
        if bonus:
            parts.append(Explanation(f"the tune occurs at {len(rows)} places", bonus))
        return Explanation(f"the points below, out of {self._length}", score, parts)
