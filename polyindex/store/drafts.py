"""Writing new segments. Any process may write a draft; only the lock's holder commits it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from whoosh.filedb.filestore import FileStorage
from whoosh.index import FileIndex
from xxhash import xxh3_64_intdigest

from kernel_tools.arrays import Mask
from polyindex.errors import StoreError
from polyindex.profile import Profile
from polyindex.store import inverting
from polyindex.store.codec import MusicCodec
from polyindex.store.commits import INDEX_NAME
from polyindex.store.postings import MAX_SPAN
from polyindex.store.rows import Record, details_to_rows, id_to_key, overview_of, record_to_rows, tables_of
from polyindex.store.schema import build_schema, details_to_document
from polyindex.store.segment import ARRAYS, COMPOUND, MusicSegment, Segment
from polyindex.store.tables import Columns, allow_mappings, write_tables
from polyindex.store.whoosh_internals import unlocked_writer

_MAX_DRAFT_WORDS = 1 << 24  # bounds a worker's memory


class Draft(NamedTuple):
    """A segment that is written but not yet in the index."""

    folder: Path
    entry: MusicSegment
    fields: set[str]  # the names of its records' metadata


@dataclass(frozen=True)
class Drafter:
    """What a worker needs to write segments for an index."""

    index_folder: Path
    work_folder: Path
    profile: Profile

    def check_reach(self) -> None:
        """Raise StoreError unless this process sees the writer's folder."""
        if not os.access(self.work_folder, os.W_OK):
            raise StoreError(
                f"a worker cannot write to {self.index_folder}: every worker needs that folder "
                "under the same path, and must run as the same user"
            )

    def write(self, kind: str, records: Iterable[Record]) -> list[Draft]:
        """Write `records` in as few segments as will hold them."""
        drafts = []
        held: list[Record] = []
        words = span = 0
        for record in records:
            record_span = max(map(inverting.span_of, record.words.values()))
            record_words = sum(len(found.codes) for found in record.words.values())
            # A piece's patterns stay together, since their order is their rank and merges reorder segments.
            may_part = held and (kind == "piece" or record.details["piece"] != held[-1].details["piece"])
            if (may_part and words + record_words > _MAX_DRAFT_WORDS) or (
                held and span + record_span > MAX_SPAN
            ):
                drafts.append(self._write_new(kind, held))
                held, words, span = [], 0, 0
            held.append(record)
            words, span = words + record_words, span + record_span
        return [*drafts, self._write_new(kind, held)] if held else drafts

    def _write_new(self, kind: str, records: list[Record]) -> Draft:
        details = [record.details for record in records]
        rows = [record_to_rows(record) for record in records]
        index = _keys(details)
        for name in tables_of(kind):
            index[f"{name}.rows"] = _row_counts([row[name] for row in rows])
        tables = (_concatenate([row[name] for row in rows]) for name in tables_of(kind))
        fields = (inverting.invert([record.words[name] for record in records]) for name in self.profile.words)
        return self._write(kind, details, index, tables, fields)

    def merge(self, entries: Sequence[MusicSegment]) -> Draft:
        """Write the live records of committed segments as one segment."""
        allow_mappings(2 * len(entries))
        segments = [Segment(self.index_folder, entry) for entry in entries]
        details = [s.details(record) for s in segments for record in np.flatnonzero(s.live).tolist()]
        return self._copy(entries, [segment.live for segment in segments], details)

    def amend(self, entry: MusicSegment, details: Mapping[int, dict[str, Any]]) -> Draft:
        """Write some records of a segment again, with other details. Their words are copied, not made."""
        chosen = np.isin(np.arange(entry.doc_count_all()), list(details))
        return self._copy([entry], [chosen], [details[record] for record in sorted(details)], amended=True)

    def _copy(
        self,
        entries: Sequence[MusicSegment],
        chosen: list[Mask],
        details: list[dict[str, Any]],
        *,
        amended: bool = False,
    ) -> Draft:
        def parts() -> list[tuple[Segment, Mask]]:  # mapped anew for each table, so its pages leave memory
            return [(Segment(self.index_folder, e), keep) for e, keep in zip(entries, chosen, strict=True)]

        def rows(table: str) -> list[Columns]:
            if amended and table == "details":
                return new_rows
            return [_chosen_rows(segment, keep, table) for segment, keep in parts()]

        index = _concatenate([_select(segment.records.columns, keep) for segment, keep in parts()])
        if amended:
            new_rows = [details_to_rows(found) for found in details]
            index |= {**_keys(details), "details.rows": _row_counts(new_rows)}
        tables = (_concatenate(rows(name)) for name in tables_of(entries[0].kind))
        fields = (
            inverting.merge([segment.postings(name) for segment, _ in parts()], chosen)
            for name in self.profile.words
        )
        draft = self._write(entries[0].kind, details, index, tables, fields)
        discovered = [np.isin(np.arange(entry.doc_count_all()), list(entry.discovered)) for entry in entries]
        draft.entry.discovered = set(
            np.flatnonzero(np.concatenate(discovered)[np.concatenate(chosen)]).tolist()
        )
        return draft

    def _write(
        self,
        kind: str,
        details: list[dict[str, Any]],
        index: dict[str, Any],
        record_tables: Iterator[Columns],
        fields: Iterator[inverting.FieldColumns],
    ) -> Draft:
        def tables() -> Iterator[tuple[str, Columns]]:
            for name in tables_of(kind):
                yield name, next(record_tables)
            for name in self.profile.words:
                field = next(fields)
                index[f"{name}.span"] = field.spans.astype(np.uint32)
                index[f"{name}.length"] = field.lengths.astype(np.uint32)
                entry.words[name], entry.postings[name] = len(field.codes), len(field.postings)
                yield from field.tables(name)
                del field
            yield "overview", details_to_rows(overview_of(kind, details))
            yield "records", index

        folder = Path(tempfile.mkdtemp(dir=self.work_folder))
        entry = self._write_documents(folder, kind, details)
        entry.kind, entry.discovered, entry.words, entry.postings = kind, set(), {}, {}
        entry.layout = write_tables(entry.path(folder, ARRAYS), tables())
        entry.spans = {name: int(index[f"{name}.span"].sum()) for name in self.profile.words}
        entry.sizes = {suffix: entry.path(folder, suffix).stat().st_size for suffix in (ARRAYS, COMPOUND)}
        entry.compound_checksum = xxh3_64_intdigest(entry.path(folder, COMPOUND).read_bytes())
        return Draft(folder, entry, field_names(details))

    def _write_documents(self, folder: Path, kind: str, details: list[dict[str, Any]]) -> MusicSegment:
        """Let a stock writer make the segment's ordinary fields, in a scratch index of its own."""
        schema = build_schema(self.profile, sorted(field_names(details)))
        scratch = FileIndex.create(FileStorage(str(folder)), schema, INDEX_NAME)
        writer = unlocked_writer(scratch, MusicCodec(self.profile))
        for found in details:
            writer.add_document(**details_to_document(kind, found))
        writer.commit(merge=False)
        entry: MusicSegment = writer.newsegment
        return entry


def field_names(details: Iterable[dict[str, Any]]) -> set[str]:
    """The metadata fields that some records have."""
    return {name for found in details for name in found["fields"]}


def _keys(details: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "key": np.array([id_to_key(found["id"]) for found in details]),
        "piece": np.array([id_to_key(found.get("piece", found["id"])) for found in details]),
    }


def _row_counts(parts: Sequence[Columns]) -> Any:
    return np.array([len(next(iter(part.values()))) for part in parts], np.uint32)


def _concatenate(parts: Sequence[Columns]) -> dict[str, Any]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _select(columns: Columns, keep: Any) -> Columns:
    return columns if keep.all() else {name: column[keep] for name, column in columns.items()}


def _chosen_rows(segment: Segment, chosen: Mask, table: str) -> Columns:
    keep = np.repeat(chosen, np.diff(segment.bounds[table]))
    return _select(segment.table(table).verified().columns, keep)
