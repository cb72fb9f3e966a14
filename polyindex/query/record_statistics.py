"""What every structured query needs to know of a set of records, worked out once."""

import numpy as np

from polyindex.query.beliefs import Collection
from polyindex.query.joins import Field
from polyindex.store.snapshot import RecordSet


class Statistics:
    """One word field of the pieces or of the patterns, or none. Deleted records count for nothing."""

    def __init__(self, records: RecordSet, field: str) -> None:
        name, total = f"{field}.length" if field else "notes.rows", records.whole(len)
        self.mean_length = records.total(name) / max(total, 1) or 1.0
        lengths = records.column(name) / self.mean_length
        self.collection = Collection(records.live, lengths, records.keys, total, np.empty(0, np.int64))
        self.plain_collection = tuple(self.collection)
        #: For each segment: its postings, and its first record's number.
        self.postings, self.bases = (
            [segment.postings(field) for segment in records.segments if field],
            records.bases,
        )
        #: The postings of each segment that has any word, and the same as kernels take them.
        pairs = zip(self.postings, self.bases, strict=False)
        self.worded = [
            (postings, Field.of(postings, base).plain()) for postings, base in pairs if len(postings.words)
        ]
