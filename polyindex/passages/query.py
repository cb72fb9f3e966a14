"""The passage search as a Whoosh query: anchors from words, then from scans, until one place is clear."""

import math
from dataclasses import replace

import numpy as np

from corpus_tools.melody import Melody, melody_to_text
from corpus_tools.top_line import CHORD_SECONDS
from kernel_tools.arrays import Mask
from polyindex.errors import QueryError
from polyindex.passages.places import Places
from polyindex.passages.scanning import choose_excerpt, scan
from polyindex.passages.settings import CHANCE, SCAN, VOTE
from polyindex.passages.sought import Sought, make_sought, without_doubles
from polyindex.passages.voting import Ballot
from polyindex.profile import VOICE
from polyindex.ranking import MusicQuery, Ranking
from polyindex.store.snapshot import RecordSet

MIN_NOTES = 4


class PassageQuery(MusicQuery):
    """Chords or several voices in any key and tempo. Its score is from 0 to 1, which is a literal copy.

    Attributes
    ----------
    melody
        The notes that hits refer to. Of a unison, it has one.
    """

    def __init__(self, passage: Melody, match: str = "both") -> None:
        self._notes = passage.notes
        has_rhythm = passage.has_rhythm and match == "both"
        self.melody = replace(passage, notes=without_doubles(passage.notes), has_rhythm=has_rhythm)
        count = len(self.melody.notes)
        if count < MIN_NOTES:
            raise QueryError(f"a passage needs at least {MIN_NOTES} notes, and this one has {count}")
        self._sought = make_sought(self.melody)
        self._excerpt, self._variety = choose_excerpt(self._sought), _variety(self._sought)
        self.remarks = [
            f"Searching for all {count:,} notes as a passage. For a melody, use --top-line or --track."
        ]

    def __str__(self) -> str:
        return f"passage({melody_to_text(self.melody)})"

    def rank(self, records: RecordSet, allowed: Mask, top: int) -> Ranking:
        places, chance = Places(self._sought, self._excerpt, records), self._chance_score(records)
        clear = min(max(chance, CHANCE.clear[0]), CHANCE.clear[1])
        if VOICE in records.profile.words:
            ballot = Ballot(self._notes, self._sought, records)
            for depth in VOTE.passes:
                if places.best_score < clear or self._may_have_copies(places.best_score):
                    places.add(ballot.vote(allowed, depth))
        for view in SCAN.views:
            is_clear = places.best_score >= clear
            if not is_clear or (not view.by_class and self._may_have_copies(places.best_score)):
                share = 1.0 if is_clear else SCAN.least_share
                places.add(scan(self._excerpt, records, np.flatnonzero(allowed), view, share))
        if self._may_have_copies(places.best_score):
            places.retry()
        return places.ranking(top)._replace(convincing=chance)

    def _may_have_copies(self, best_score: float) -> bool:
        """Whether the words may have missed a literal copy.

        A copy has the query's own words only if the query tells its voices apart as the piece does. And a
        long or repetitive query, or one with several copies, has more places than are aligned.
        """
        sought = self._sought
        is_plain = sought.has_releases and sought.parts == 1 and len(sought.pitch) <= SCAN.always_from
        is_repetitive = self._variety < SCAN.repetitive * len(sought.pitch)
        return not is_plain or is_repetitive or best_score >= SCAN.literal_score

    def _chance_score(self, records: RecordSet) -> float:
        """What an unrelated passage as varied seldom reaches in the whole index, whatever the filter."""
        notes = records.total("notes.rows")
        spare = self._variety - math.log1p(notes) / CHANCE.nats_a_note
        return math.inf if spare < 0 else float(max(1 - CHANCE.loss * math.sqrt(spare), CHANCE.least))


def _variety(sought: Sought) -> float:
    """The notes that say something new. Octave doublings do not, and repeats say little."""
    is_new_chord = np.diff(sought.onset, prepend=0) > min(CHORD_SECONDS, sought.usual_gap / 2)
    classes = [key % 12 for key in sorted(set((12 * is_new_chord.cumsum() + sought.pitch % 12).tolist()))]
    different = len(set(zip(classes, classes[1:], classes[2:], strict=False))) + 2
    return different + max(math.log(len(classes) / different), 0)
