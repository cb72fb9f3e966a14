"""How often each word of a top line or a sure path occurs in the whole index.

One table serves every search of a commit, so weighing a piece's words costs the same however many segments
there are. Deleted pieces are left out, so results do not depend on the index's history.
"""

import numpy as np

from kernel_tools.arrays import Ints, Mask, signed
from kernel_tools.jit import kernel
from polyindex.profile import VOICE
from polyindex.store.packing import BLOCK, PackedColumns, end_of_block, unpack_rows
from polyindex.store.postings import Cells, PostingColumns, position_at, record_of
from polyindex.store.snapshot import RecordSet
from polyindex.words.voice import UNTIERED_CODES, is_sure, without_tier


def count_words(records: RecordSet) -> tuple[Ints, int]:
    """The postings of each word, by its code without the tier, and their sum."""
    counts = np.zeros(UNTIERED_CODES, np.int64)
    for segment in records.segments:
        field = segment.postings(VOICE)
        codes, starts, stops = field.words.entries()
        sure = np.flatnonzero(is_sure(codes))
        starts, stops = starts[sure], stops[sure]
        sizes = stops - starts
        if not segment.live.all():
            _count_live(field.table.verified(), field.cells, segment.live, starts, sizes)
        counts[without_tier(codes[sure])] += sizes
    return counts, int(counts.sum())


@kernel
def _count_live(packed: PackedColumns, cells: Cells, live: Mask, starts: Ints, sizes: Ints) -> None:
    """Take the postings of deleted records off each word's size."""
    postings = PostingColumns(np.empty(BLOCK, np.uint32), cells.starts, cells.record_at)
    for word in range(len(starts)):
        row, stop = max(starts[word], 0), min(starts[word] + sizes[word], packed.rows)
        while row < stop:
            count = unpack_rows(packed, row, end_of_block(row, stop), postings.entries, signed(0))
            for place in range(count):
                sizes[word] -= not live[record_of(postings, position_at(postings, place))]
            row += count
