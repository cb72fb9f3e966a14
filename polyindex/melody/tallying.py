"""The kernel of the coarse vote: one segment's postings to the sightings that have the most support.

The board has a tally for each of the 12 transpositions in each cell of positions. A posting votes in the
cell where it would put the middle of the tune, and in the next, so that no tune falls between two tallies.
Records end in an empty cell, so no tally mixes two.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Floats, Ints, Mask, signed, unsigned
from kernel_tools.jit import inner_kernel, kernel
from polyindex.melody.sightings import make_sighting
from polyindex.store.postings import CELL, CELL_BITS, PostingColumns, payload_at, position_at
from polyindex.words.voice import LENGTH_TICKS, length_class_of, pitch_class_of

# A tally is 11 bits of votes over 5 bits that name the last query note to vote, which votes only once.
_STAMP_BITS, _STAMPS, MAX_VOTES = 5, 31, 2047
CHUNK = 1 << 19  # positions tallied at a time; their tallies stay in the processor's cache
_ONE, _KEYS = unsigned(1), unsigned(12)
_NEXT_CELL = _KEYS  # in slots
_TICKS_BY_PAYLOAD = LENGTH_TICKS[length_class_of(np.arange(256))]
_KEY_BY_PITCH_AND_PAYLOAD = ((pitch_class_of(np.arange(256)) - np.arange(12)[:, None]) % 12).astype(np.uint8)


class Ballots(NamedTuple):
    """How each lookup's postings vote. Those in the current chunk are the rows from `begun` to `cursors`."""

    begun: Ints
    cursors: Ints
    stops: Ints
    query_note: Ints
    query_pitch: Ints
    votes: Ints
    to_middle: Floats  # from the word to the middle of its phrase, in lengths of the word


class Contest(NamedTuple):
    """Which of a segment's records take part, and how many of all segments' may win."""

    allowed: Mask
    fines: Ints  # the votes that each posting loses in a crowded record, where chance gives more of them
    winners: int
    share_of_best: float  # of its record's best tally, for a sighting to be kept
    histogram: Ints  # how many records so far have each best tally


class Board(NamedTuple):
    """Room to tally `span` positions, and to keep sightings with the votes of their tallies."""

    span: int
    tallies: NDArray[np.uint16]
    owners: NDArray[np.uint32]  # each cell's record; filling this is quicker than fetching `record_at`
    slots: NDArray[np.uint32]  # where each posting of the chunk voted, in the order of voting
    record_least: Ints
    kept: Ints
    kept_votes: NDArray[np.uint16]

    @classmethod
    def of(cls, span: int, records: int, postings: int) -> "Board":
        """A board for so many records and postings."""
        cells = (span >> CELL_BITS) + 2
        by_cell = np.empty(cells * 12, np.uint16), np.empty(cells, np.uint32)
        kept = np.empty(postings, np.int64), np.empty(postings, np.uint16)
        return cls(span, *by_cell, np.empty(postings, np.uint32), np.empty(records, np.int64), *kept)


class _Chunk(NamedTuple):
    """The records from `first` up to `stop`, which take up `span` positions from `origin`."""

    first: int
    stop: int
    origin: int
    span: int


@kernel
def tally(postings: PostingColumns, ballots: Ballots, contest: Contest, board: Board) -> int:
    """Keep the sightings that may be among the winners', and return how many."""
    count = first = signed(0)
    while first < len(contest.allowed):
        chunk = _next_chunk(postings.starts, first, board.span)
        _clear(postings.starts, chunk, board)
        _cast_votes(postings, ballots, contest.fines, chunk, board)
        _enter_records(postings.starts, contest, chunk, board)
        least = winning_votes(contest.histogram, contest.winners)  # it only rises, so no winner is lost
        count = _keep_sightings(postings, ballots, chunk, board, least, count)
        first = chunk.stop
    return count


@kernel
def winning_votes(histogram: Ints, winners: int) -> int:
    """The most votes that `winners` records have reached so far."""
    for votes in range(MAX_VOTES, 0, -1):
        winners -= histogram[votes]
        if winners <= 0:
            return votes
    return 1


@inner_kernel
def _next_chunk(starts: Ints, first: int, span: int) -> _Chunk:
    """As many whole records as fit on the board."""
    stop = first
    while stop + 1 < len(starts) and starts[stop + 1] - starts[first] <= span:
        stop += 1
    return _Chunk(first, stop, starts[first], starts[stop] - starts[first])


@inner_kernel
def _cell(chunk: _Chunk, position: int) -> int:
    return position - chunk.origin >> CELL_BITS


@inner_kernel
def _clear(starts: Ints, chunk: _Chunk, board: Board) -> None:
    """Zero the tallies, and give each cell to its record."""
    for slot in range(((chunk.span >> CELL_BITS) + 1) * 12):
        board.tallies[unsigned(slot)] = 0
    for record in range(chunk.first, chunk.stop):
        for cell in range(_cell(chunk, starts[record]), _cell(chunk, starts[record + 1])):
            board.owners[unsigned(cell)] = record


@inner_kernel
def _cast_votes(postings: PostingColumns, ballots: Ballots, fines: Ints, chunk: _Chunk, board: Board) -> None:
    """Let each lookup's postings in the chunk vote, and move its cursor past them."""
    voter = unsigned(0)
    for lookup in range(len(ballots.cursors)):
        keys = _KEY_BY_PITCH_AND_PAYLOAD[ballots.query_pitch[lookup] % 12]
        votes, to_middle = ballots.votes[lookup], ballots.to_middle[lookup]
        stamp = ballots.query_note[lookup] % _STAMPS + 1
        row, stop = unsigned(ballots.cursors[lookup]), unsigned(ballots.stops[lookup])
        ballots.begun[lookup] = row
        while row < stop:
            position, payload = position_at(postings, row), payload_at(postings, row)
            if unsigned(position - chunk.origin) >= unsigned(chunk.span):
                break
            record = unsigned(board.owners[unsigned(_cell(chunk, position))])
            middle = position + signed(to_middle * _TICKS_BY_PAYLOAD[payload])
            middle = min(max(middle, postings.starts[record]), postings.starts[record + _ONE] - CELL - 1)
            slot = unsigned(_cell(chunk, middle) * 12 + keys[payload])
            _add_votes(board.tallies, slot, max(votes - fines[record], 1), stamp)
            _add_votes(board.tallies, slot + _NEXT_CELL, max(votes - fines[record], 1), stamp)
            board.slots[voter], voter, row = slot, voter + _ONE, row + _ONE
        ballots.cursors[lookup] = row


@inner_kernel
def _add_votes(tallies: NDArray[np.uint16], slot: int, votes: int, stamp: int) -> None:
    """Lookups come by query note and best first, so a note's best word counts and its others do not."""
    old = signed(tallies[slot])
    new = min((old & ~_STAMPS) + (votes << _STAMP_BITS | stamp), 0xFFFF)
    tallies[slot] = old if old & _STAMPS == stamp else new


@inner_kernel
def _enter_records(starts: Ints, contest: Contest, chunk: _Chunk, board: Board) -> None:
    """Count each record's best tally in the histogram, and set the votes that its sightings need."""
    for record in range(chunk.first, chunk.stop):
        own = board.tallies[_cell(chunk, starts[record]) * 12 : _cell(chunk, starts[record + 1]) * 12]
        best = np.uint16(0)
        for slot in range(len(own)):
            best = max(best, own[slot])
        votes, is_allowed = best >> _STAMP_BITS, contest.allowed[record]
        contest.histogram[votes] += is_allowed
        board.record_least[record] = int(votes * contest.share_of_best) if is_allowed else MAX_VOTES + 1


@inner_kernel
def _keep_sightings(
    postings: PostingColumns, ballots: Ballots, chunk: _Chunk, board: Board, least: int, count: int
) -> int:
    """Go through the chunk's voters again, and append those whose tally reaches both thresholds."""
    voter = unsigned(0)
    for lookup in range(len(ballots.cursors)):
        for row in range(unsigned(ballots.begun[lookup]), unsigned(ballots.cursors[lookup])):
            slot, voter = unsigned(board.slots[voter]), voter + _ONE
            votes = max(board.tallies[slot], board.tallies[slot + _NEXT_CELL]) >> _STAMP_BITS
            if votes < least:
                continue
            position = position_at(postings, row)
            if votes >= board.record_least[board.owners[_cell(chunk, position)]]:
                board.kept[count] = make_sighting(
                    signed(slot % _KEYS), position, lookup, payload_at(postings, row)
                )
                board.kept_votes[count] = votes
                count += 1
    return count
