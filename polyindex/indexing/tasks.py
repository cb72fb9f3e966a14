"""The work that workers do: writing segments of pieces and of patterns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from corpus_tools.files import error_to_cause
from polyindex.indexing.details import Details
from polyindex.indexing.reading import Reading, Upload, failure, read_upload
from polyindex.indexing.stored import PatternRows, Stored, make_record
from polyindex.patterns.records import pattern_details
from polyindex.store.drafts import Draft, Drafter
from polyindex.store.rows import Record, id_to_key
from polyindex.store.segment import MusicSegment, Segment

if TYPE_CHECKING:
    from polyindex.patterns.finding import Preset


@dataclass
class Outcome:
    """What a task has made. `discovered` has the keys of the pieces whose patterns are in its drafts."""

    drafts: list[Draft] = field(default_factory=list)
    discovered: list[int] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # in discovery
    size: int = 0  # bytes or pieces, for progress


def index_files(drafter: Drafter | None, uploads: list[Upload]) -> Outcome:
    """Read files and write their pieces. Without a drafter, only read them."""
    outcome, kept = Outcome(size=sum(upload.item.size for upload in uploads)), list[Stored]()

    def records() -> Iterator[Record]:
        for upload in uploads:
            try:
                reading, pieces = read_upload(upload)
                made = [make_record(p.details, p.notes, drafter.profile) for p in pieces] if drafter else []
            except MemoryError:
                reading, pieces, made = failure(upload.entry, "not enough memory"), [], []
            outcome.readings.append(reading)
            kept.extend(piece for piece in pieces if piece.patterns is not None)
            yield from made

    if drafter:
        drafter.check_reach()
        outcome.drafts = drafter.write("piece", records())
        _write_patterns(drafter, kept, outcome)
    else:
        list(records())
    return outcome


def store_pieces(drafter: Drafter, pieces: list[Stored]) -> Outcome:
    """Write pieces that were taken from an index, with their patterns."""
    records = (make_record(piece.details, piece.notes, drafter.profile) for piece in pieces)
    outcome = Outcome(drafter.write("piece", records), size=len(pieces))
    _write_patterns(drafter, [piece for piece in pieces if piece.patterns is not None], outcome)
    return outcome


def index_patterns(drafter: Drafter, preset: "Preset", batch: tuple[MusicSegment, list[int]]) -> Outcome:
    """Discover the patterns of stored pieces, and write each exemplar as a record."""
    from polyindex.patterns.finding import find_patterns

    drafter.check_reach()
    segment, outcome, pieces = Segment(drafter.index_folder, batch[0]), Outcome(size=len(batch[1])), []
    for number in batch[1]:
        details = segment.details(number)
        notes = segment.notes(number, details)
        try:
            patterns = find_patterns(notes, preset)
        except Exception as error:  # one piece must not keep all those after it from their patterns
            outcome.failed[details["id"]] = error_to_cause(error)
            continue
        rows = [
            PatternRows(
                pattern_details(details, rank, pattern, patterns.limited),
                np.concatenate([pattern.indices, *(found.indices for found in pattern.occurrences)]),
            )
            for rank, pattern in enumerate(patterns, 1)
        ]
        pieces.append(Stored(details, notes, rows))
    _write_patterns(drafter, pieces, outcome)
    return outcome


def _write_patterns(drafter: Drafter, pieces: list[Stored], outcome: Outcome) -> None:
    records = (record for piece in pieces for record in piece.pattern_records(drafter.profile))
    outcome.drafts += drafter.write("pattern", records)
    outcome.discovered += [id_to_key(piece.details["id"]) for piece in pieces if not piece.is_outdated]


def amend_records(drafter: Drafter, batch: tuple[MusicSegment, dict[int, Details]]) -> Draft:
    """Write some of a segment's records again, with the details that are given for them."""
    drafter.check_reach()
    return drafter.amend(*batch)


def merge_segments(drafter: Drafter, entries: list[MusicSegment]) -> tuple[Draft, list[MusicSegment]]:
    """Write one segment to take the place of `entries`."""
    drafter.check_reach()
    return drafter.merge(entries), entries
