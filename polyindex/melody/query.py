"""The melody search as a Whoosh query: find anchors, align them, and look deeper if nothing is clear."""

from dataclasses import replace
from typing import Any

import numpy as np

from corpus_tools.melody import Melody, melody_to_text
from kernel_tools.arrays import Mask
from polyindex.errors import QueryError
from polyindex.melody.chance import chance_loss
from polyindex.melody.listing import distinct_places, explain, loss_to_score, scores_of, to_matches
from polyindex.melody.lookups import choose_lookups
from polyindex.melody.openings import nearest_openings
from polyindex.melody.places import Places
from polyindex.melody.scanning import scan
from polyindex.melody.settings import PLACING, SETTINGS
from polyindex.melody.suspects import literal_suspects
from polyindex.melody.tune import PITCH, make_tune
from polyindex.melody.voting import vote
from polyindex.ranking import Explanation, Match, MusicQuery, Ranking
from polyindex.store.peers import gather, total
from polyindex.store.snapshot import RecordSet

MIN_NOTES, MAX_NOTES = 4, 200
_USUAL_TOP = 15  # a list no longer than this is not expected to be full


class MelodyQuery(MusicQuery):
    """A tune in any key, tempo and voice. Its score is the share of the tune's points won, from 0 to 1."""

    def __init__(self, melody: Melody, match: str = "both", *, passes: int | None = None) -> None:
        """With a number of `passes`, it looks no deeper even if nothing is clear."""
        self._passes = passes
        count, self.remarks = len(melody.notes), []
        if count < MIN_NOTES:
            raise QueryError(f"a melody needs at least {MIN_NOTES} notes, and this one has {count}")
        if match == "rhythm" and not melody.has_rhythm:
            raise QueryError("matching by rhythm needs the notes' lengths, as in 'C4:1 C4:1 C4:2 C4:4'")
        if count > MAX_NOTES:
            self.remarks.append(f"Searching for the first {MAX_NOTES} of the melody's {count:,} notes.")
            melody = replace(melody, notes=melody.notes.take(slice(MAX_NOTES)))
        self.melody, self.match, self._tune = melody, match, make_tune(melody, match, SETTINGS.keys)

    def __str__(self) -> str:
        return f"melody[{self.match}]({melody_to_text(self.melody)})"

    def rank(self, records: RecordSet, allowed: Mask, top: int) -> Ranking:
        """No budget depends on `top`, so a longer list begins with the shorter one."""
        places, remarks = self._search(records, allowed), []
        rows = places.leaders()[:top]
        numbers, scores = places.anchors.number[rows], scores_of(places.found)[rows]
        if len(places.complete(numbers)):
            remarks.append("Some hits may have more places than are listed: 'find' lists all exact ones.")
        if top > _USUAL_TOP:
            near, searched = total("pieces", (len(rows), int(allowed.sum())))
            if 0 < near < min(top, searched):
                remarks.append(f"Only {near:,} pieces came near enough to the tune to be compared with it.")
        chance = loss_to_score(chance_loss(self._tune, records.total("notes.rows")), len(self._tune.onsets))

        all_scores = scores_of(places.found)

        def matches(rank: int, _: object) -> list[Match]:
            own = np.flatnonzero((places.anchors.number == numbers[rank]) & (places.found.points > 1))
            own = distinct_places(places.found, own)
            return to_matches(
                places.found, own, np.minimum(all_scores[own], scores[rank]), self.melody, self._tune
            )

        def reasons(rank: int) -> Explanation:
            return explain(
                places.found, rows[rank], self.melody, records.notes(numbers[rank]), scores.item(rank)
            )

        merits = scores, places.found.merit[rows].round(4)
        return Ranking(numbers, scores, matches, reasons, float(chance), remarks, merits)

    def _search(self, records: RecordSet, allowed: Mask) -> Places:
        """Look deeper, pass by pass, until some piece leads clearly."""
        tune, places = self._tune, Places(self.melody, self._tune, records)
        passes = SETTINGS.passes if tune.rule == PITCH else SETTINGS.passes_without_pitch
        if tune.rule == PITCH and allowed.any():
            places.try_suspects(literal_suspects(tune, records, allowed))
        for usual in passes[: self._passes]:
            depth = _grown(usual, int(records.note_counts.sum()))
            if allowed.any():
                self._look(places, records, allowed, depth)
            if places.is_clear(depth, gather("standing", places.standing())):
                break
        places.complete(places.anchors.number[places.leaders()[: PLACING.completed]])
        return places

    def _look(self, places: Places, records: RecordSet, allowed: Mask, depth: Any) -> None:
        """One pass."""
        tune = self._tune
        if depth.openings:
            places.add(nearest_openings(tune, records, allowed, depth.openings))
        if tune.rule == PITCH:
            lookups, rows = choose_lookups(tune, records, depth)
            places.try_anchors(vote(tune, records, allowed, lookups, rows, depth.pieces), depth.alignments)
        elif records.note_counts @ allowed <= depth.scanned_notes:
            places.try_anchors(scan(tune, records, allowed), depth.alignments)
        places.refine(PLACING.runners_up if places.is_clear(depth, [places.standing()]) else depth.finalists)


def _grown(depth: Any, notes: int) -> Any:
    """A pass in an index of so many notes. In a large one, more chance matches stand before the true one."""
    size = max(notes / SETTINGS.usual_notes, 1)
    budgets = {
        name: round(getattr(depth, name) * min(size, largest) ** power)
        for name, (power, largest) in depth.growth._asdict().items()
    }
    return depth._replace(**budgets)
