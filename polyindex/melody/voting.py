"""From lookups to anchors.

The coarse vote adds up the words that imply one transposition and put the middle of the tune within
the same few seconds. The sightings behind the best pieces' best tallies are then chained.
"""

from typing import Any, NamedTuple

import numpy as np

from kernel_tools.arrays import Floats, Ints, Mask
from polyindex.melody.anchors import Anchors, join_anchors
from polyindex.melody.chaining import find_chains
from polyindex.melody.lookups import Lookups, Rows
from polyindex.melody.settings import SETTINGS
from polyindex.melody.sightings import lookup_of, payload_of, position_of
from polyindex.melody.tallying import CHUNK, MAX_VOTES, Ballots, Board, Contest, tally, winning_votes
from polyindex.melody.tune import Tune
from polyindex.profile import VOICE
from polyindex.store.postings import Postings, record_of
from polyindex.store.snapshot import RecordSet
from polyindex.words.voice import WORD_NOTES, pitch_class_of

_VOTES_PER_NAT = 2


class _Field(NamedTuple):
    """A segment's voice-led words. A record's `crowding`, in nats, grows with its chance sightings."""

    postings: Postings
    base: int
    crowding: Floats
    fines: Ints
    board_span: int


def vote(
    tune: Tune,
    records: RecordSet,
    allowed: Mask,
    lookups: Lookups,
    rows: Rows,
    pieces: int,
    voting: Any = SETTINGS.voting,
) -> Anchors:
    """Anchors in the `pieces` allowed records with the highest tallies, and in any that tie with the last."""
    votes = np.ceil(lookups.weight * _VOTES_PER_NAT).astype(np.int64)
    how = lookups.first, lookups.pitch, votes, _distances_to_middle(tune, lookups, voting.phrase_notes)
    histogram, tallied = np.zeros(MAX_VOTES + 1, np.int64), []
    for field, (starts, stops) in zip(records.derive(_fields), rows, strict=True):
        if room := int((stops - starts).sum()):
            own = allowed[field.base : field.base + len(field.fines)].copy()  # writable, for one compilation
            contest = Contest(own, field.fines, pieces, voting.share_of_best, histogram)
            board = Board.of(field.board_span, len(own), room)
            postings, firsts, ends = field.postings.unpack(starts, stops)
            count = tally(postings, Ballots(firsts.copy(), firsts, ends, *how), contest, board)
            tallied.append((field, board.kept[:count], board.kept_votes[:count]))
    bar = winning_votes(histogram, pieces)
    return join_anchors([_anchors(tune, lookups, field, kept[own >= bar]) for field, kept, own in tallied])


def _anchors(tune: Tune, lookups: Lookups, field: _Field, sightings: Ints) -> Anchors:
    """An anchor for each chain among a segment's sightings."""
    chains = find_chains(np.sort(sightings), tune, lookups, field.postings.cells, field.crowding)
    position, lookup = position_of(chains.sighting), lookup_of(chains.sighting)
    record = record_of(field.postings.cells, position).astype(np.int64)
    tick, pitch_class = position - field.postings.starts[record], pitch_class_of(payload_of(chains.sighting))
    query = lookups.first[lookup], lookups.pitch[lookup]
    return Anchors(field.base + record, tick, pitch_class, *query, chains.stretch, chains.weight)


def _fields(records: RecordSet) -> list[_Field]:
    voting, fields = SETTINGS.voting, []
    for segment, base in zip(records.segments, records.bases, strict=False):
        words = segment.postings(VOICE)
        spans = np.diff(words.starts)
        density = (words.lengths / voting.usual_density + voting.prior_ticks) / (spans + voting.prior_ticks)
        crowding = voting.crowding * np.log(density)
        fines = np.round(crowding * _VOTES_PER_NAT).astype(np.int64)
        fields.append(_Field(words, base, crowding, fines, int(max(min(CHUNK, spans.sum()), spans.max()))))
    return fields


def _distances_to_middle(tune: Tune, lookups: Lookups, phrase_notes: int) -> Floats:
    """From each word to the middle word of its phrase, in lengths of that word."""
    voting, starts = SETTINGS.voting, len(tune.onsets) - WORD_NOTES + 1
    phrases = -(-len(tune.onsets) // phrase_notes)
    middles = (lookups.first * phrases // starts * 2 + 1) * starts // (2 * phrases)
    begin, end = tune.onsets[lookups.first], tune.onsets[lookups.last]
    return np.asarray(voting.trust_in_tempo * (tune.onsets[middles] - begin) / (end - begin))
