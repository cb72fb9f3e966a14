"""The steps of a concordance: read the query, filter the pieces, and list them in order of id."""

from bisect import bisect_left
from functools import partial
from typing import Any

import numpy as np

from corpus_tools.melody import Melody, melody_to_text
from polyindex.concordance.figure import doubt_about_leaps
from polyindex.concordance.listing import Concordance, StoredConcordance
from polyindex.concordance.merging import MergedConcordance
from polyindex.concordance.rule import Rule
from polyindex.contents import in_id_order
from polyindex.errors import QueryError
from polyindex.search.options import Options
from polyindex.search.pipeline import filter_records, passes_nothing
from polyindex.search.source import is_structured, read_query
from polyindex.store.snapshot import Shards, Snapshot


def find(shards: Shards, source: Any, options: Options, rule: Rule, first_id: str = "") -> Concordance:
    """Every occurrence in the pieces that pass the filter, from the id `first_id` on."""
    melody = None if is_structured(source) else read_query(source, options, shards, wildcards=True)
    if not isinstance(melody, Melody):
        raise QueryError("find takes a melody; for a structured query, use search")
    remarks = [remark for remark in (melody.remark, doubt_about_leaps(melody)) if remark]
    if melody.is_sung:
        remarks.append(f"Only the notes that were heard are sought, exactly: {melody_to_text(melody)}")
    if np.ptp(melody.notes.part) and not rule.across_parts:
        remarks.append("The query passes between parts, so even its own piece may need --across-parts.")
    if melody.has_rhythm and not rule.any_rhythm and rule.slowest == Rule.slowest:
        remarks.append(f"Tempos slower than {rule.slowest:g} s a note are left out; --slowest changes that.")
    if options.where and passes_nothing(shards, "piece", options.where):
        remarks.append("Nothing passes the filter.")
    finder = partial(_find_own, melody, rule, options.where, remarks)
    if isinstance(shards, Snapshot):
        return finder(shards, first_id)
    return MergedConcordance(shards, finder, first_id, melody, remarks)


def _find_own(
    melody: Melody, rule: Rule, where: str | None, remarks: list[str], snapshot: Snapshot, first_id: str
) -> Concordance:
    pieces = snapshot.pieces
    numbers = in_id_order(pieces, filter_records(snapshot, pieces, where))
    start = bisect_left(numbers, first_id, key=lambda number: pieces.details(number)["id"]) if first_id else 0
    return StoredConcordance(snapshot, np.array(numbers[start:], np.int64), melody, rule, remarks)
