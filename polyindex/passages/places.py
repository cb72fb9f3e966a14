"""The places that one passage search has judged, and the ranking of records that follows from them."""

from typing import Any, NamedTuple

import numpy as np

from corpus_tools.top_line import CHORD_SECONDS
from kernel_tools.arrays import Floats, Ints, Mask, Structs
from kernel_tools.jit import kernel
from polyindex.passages.scanning import Excerpt, scan
from polyindex.passages.scoring import PLACE, Paths, judge
from polyindex.passages.settings import SCAN, SCORE
from polyindex.passages.sought import ANCHOR, Sought, join_rows
from polyindex.ranking import Explanation, Match, Ranking
from polyindex.store.peers import gather
from polyindex.store.snapshot import RecordSet

_BATCH = 16  # records that are surveyed together
_UNLIMITED = 1 << 40


class _Survey(NamedTuple):
    """A record's distinct places, best first, and their paths."""

    places: Structs
    paths: Paths


class Places:
    """Nothing here depends on how many hits are asked for."""

    def __init__(self, sought: Sought, excerpt: Excerpt, records: RecordSet) -> None:
        self._sought, self._excerpt, self._records = sought, excerpt, records
        self._anchors, self._places = np.empty(0, ANCHOR), np.empty(0, PLACE)
        self._surveys: dict[int, _Survey] = {}
        self._remarks: list[str] = []
        self.best_score = 0.0  # so far, on any shard

    def add(self, anchors: Structs) -> None:
        """Judge anchors that are in the order of their records."""
        anchors, places = self._judged(anchors)
        self._anchors, self._places = (
            join_rows(ANCHOR, self._anchors, anchors),
            join_rows(PLACE, self._places, places),
        )
        self.best_score = max(gather("best", float(self._places["score"].max(initial=0))))

    def retry(self) -> None:
        """Align the fullest imperfect places again, from the tempo that they turned out to have."""
        imperfect = np.flatnonzero((self._places["score"] < 1) & (self._places["stretch"] > 0))
        keys = self._records.keys[self._anchors["number"][imperfect]]
        rows = imperfect[np.lexsort((keys, -self._places["right"][imperfect]))[: SCAN.retries]]
        rows = rows[self._anchors["number"][rows].argsort(kind="stable")]
        anchors = self._anchors.take(rows)
        anchors["stretch"], anchors["is_strict"] = self._places["stretch"][rows], True
        self.add(anchors)

    def _judged(self, anchors: Structs) -> tuple[Structs, Structs]:
        places = judge(self._sought, self._records, anchors)
        if places["is_skipped"].any() and not self._remarks:
            self._remarks.append("A piece repeats this passage so often that its later places are left out.")
        kept = np.flatnonzero(places["score"])
        return anchors.take(kept), places.take(kept)

    def ranking(self, top: int) -> Ranking:
        """The best records. The first few are ranked again once all their places are known."""
        numbers, best = _best_of_each(self._anchors["number"], self._places)
        order = self._order(numbers, best)
        numbers, best = numbers[order], best.take(order)
        self._survey(numbers[:_BATCH], best["score"][:_BATCH])
        for rank, number in enumerate(numbers[:_BATCH].tolist()):
            best[rank] = self._surveys[number].places[0]
        order = self._order(numbers, best)
        numbers, scores = numbers[order], best["score"][order]

        def survey_of(rank: int) -> _Survey:
            if numbers[rank] not in self._surveys:
                batch = slice(rank - rank % _BATCH, rank - rank % _BATCH + _BATCH)
                self._survey(numbers[batch], scores[batch], is_ranked=True)
            return self._surveys[numbers[rank]]

        return Ranking(
            numbers[:top],
            scores[:top],
            lambda rank, _: self._matches(survey_of(rank)),
            lambda rank: self._explain(survey_of(rank).places[0]),
            remarks=self._remarks,
            merits=[scores, -best["context"][order].astype(float)],
        )

    def _order(self, numbers: Ints, best: Structs) -> Ints:
        """Of equal scores, that with the fewest other notes comes first."""
        return np.lexsort((self._records.keys[numbers], best["context"], -best["score"]))

    def _survey(self, numbers: Ints, scores: Floats, *, is_ranked: bool = False) -> None:
        """Find all the places of some records. Once ranked, a record is shown at a place with its score."""
        ceilings = np.zeros(len(self._records.live))
        ceilings[numbers] = scores if is_ranked else np.inf
        known = np.flatnonzero(ceilings[self._anchors["number"]])
        anchors, places = self._anchors.take(known), self._places.take(known)
        found = self._judged(self._all_anchors(np.sort(numbers[scores >= SCAN.survey_from])))
        anchors, places = join_rows(ANCHOR, anchors, found[0]), join_rows(PLACE, places, found[1])
        owners, scores = anchors["number"], places["score"]
        is_too_good = scores > ceilings[owners]
        order = np.lexsort((places["context"], places["start"], -scores, is_too_good, owners))
        anchors = anchors.take(order[_are_distinct(owners[order], places.take(order))])
        paths = np.full((len(anchors), len(self._sought.pitch)), -1, np.int32)
        places, owners = judge(self._sought, self._records, anchors, paths), anchors["number"]
        edges = owners.searchsorted(numbers).tolist(), owners.searchsorted(numbers, "right").tolist()
        for number, start, stop in zip(numbers.tolist(), *edges, strict=True):
            self._surveys[number] = _Survey(places[start:stop], paths[start:stop])

    def _all_anchors(self, numbers: Ints) -> Structs:
        """The anchors of every view, once each. Where a part alone has one, it tells the tempo best."""
        views = (
            view._replace(anchors=_UNLIMITED) for view in sorted(SCAN.views, key=lambda v: not v.by_part)
        )
        found = (scan(self._excerpt, self._records, numbers, view, view.place_share) for view in views)
        anchors = join_rows(ANCHOR, *found)
        return anchors.take(np.unique(anchors["number"] << 32 | anchors["note"], return_index=True)[1])

    def _matches(self, survey: _Survey) -> list[Match]:
        has_tempo, matches = self._sought.has_rhythm and self._sought.onset[-1] > 0, []
        columns = (survey.places[name].tolist() for name in ("score", "shift", "stretch"))
        for path, score, shift, stretch in zip(survey.paths.tolist(), *columns, strict=True):
            steps = sorted((step for step, note in enumerate(path) if note >= 0), key=path.__getitem__)
            tempo_ratio = round(1 / stretch, 3) if has_tempo and stretch else None
            if steps:
                matches.append(Match([path[step] for step in steps], score, steps, shift, tempo_ratio))
        return matches

    def _explain(self, place: Any) -> Explanation:
        count, (right, octaves, altered) = (
            len(self._sought.pitch),
            place[["right", "octaves", "altered"]].item(),
        )
        parts = {
            f"the same notes: {right}": float(right),
            f"notes that the piece has only in another octave: {octaves}": SCORE.octave * octaves,
            f"notes with another pitch: {altered}": SCORE.altered * altered,
            "notes come early or late": -float(place["mistiming"]),
            "notes are held longer or shorter": -float(place["lengths"]),
        }
        if (lost := place["score"] * count - sum(parts.values())) < -1e-6 * count:
            parts["the piece has other notes there, or spreads these over many parts"] = float(lost)
        listed = [Explanation(label, value) for label, value in parts.items() if value]
        return Explanation(f"the points below, out of {count}", float(place["score"]), listed)


def _best_of_each(numbers: Ints, places: Structs) -> tuple[Ints, Structs]:
    """The records that have places, and the best place of each."""
    order = np.lexsort((places["context"], -places["score"], numbers))
    firsts = order[np.diff(numbers[order], prepend=-1) > 0]
    return numbers[firsts], places.take(firsts)


@kernel
def _are_distinct(numbers: Ints, places: Structs) -> Mask:
    """Of places by record and best first, the good ones that do not start or end with a better one."""
    distinct, kept, count = np.zeros(len(numbers), np.bool_), np.empty(len(numbers), np.int64), 0
    for row, place in enumerate(places):
        count = count if count and numbers[row] == numbers[kept[0]] else 0
        if count and place["score"] < SCORE.place_share * places[kept[0]]["score"]:
            continue
        for better in kept[:count]:
            other = places[better]
            apart = min(abs(place["start"] - other["start"]), abs(place["end"] - other["end"]))
            if apart <= CHORD_SECONDS and (place["shift"] - other["shift"]) % 12 == 0:
                break
        else:
            distinct[row], kept[count] = True, row
            count += 1
    return distinct
