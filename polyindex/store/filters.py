"""``--where``: a filter as a mask of records. Whoosh finds words, and `Values` compares numbers and dates."""

import pickle
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from whoosh import query
from whoosh.codec.whoosh3 import W3Codec
from whoosh.fields import Schema
from whoosh.filedb.filestore import RamStorage
from whoosh.filedb.structfile import StructFile
from whoosh.reading import SegmentReader
from whoosh.searching import Searcher
from xxhash import xxh3_64_intdigest

from corpus_tools.cells import Scale, read_cell
from kernel_tools.arrays import Mask
from polyindex.errors import QueryError, warn
from polyindex.store.combining import relabelled_ids
from polyindex.store.filter_syntax import Condition, Operation, parse_filter
from polyindex.store.peers import gather
from polyindex.store.schema import (
    NUMBERS,
    PATTERN_KINDS,
    RESERVED,
    TEXT_FIELDS,
    build_schema,
    value_field_name,
)
from polyindex.store.segment import COMPOUND, Segment
from polyindex.store.snapshot import RecordSet
from polyindex.store.tables import damaged
from polyindex.store.values import NO, UNSURE, YES, UnmatchedError, Values, Verdicts
from polyindex.store.whoosh_internals import restricted

_LOCK = threading.RLock()  # Whoosh's readers seek in shared mappings
_LISTED = re.compile(r"[,;|&~^].|^(not|to)$")  # what people take for operators


def verify_compound(segment: Segment) -> None:
    """Raise DamagedIndexError unless Whoosh's own file of the segment is as written."""
    if xxh3_64_intdigest(segment.compound) != segment.entry.compound_checksum:
        raise damaged(segment.entry.path(segment.folder, COMPOUND), "fails its checksum")


def _ids(records: RecordSet) -> list[str]:
    return [records.details(number)["id"] for number in range(len(records.live))]


def _is_named(name: str, asked: Condition) -> bool:
    return name == asked.text if asked.is_quoted else fnmatchcase(name, asked.text.replace("[", "[[]"))


class _Answer(NamedTuple):
    """A filter on one shard.

    Attributes
    ----------
    doubts
        By field: how many records are left out since their cells do not tell, and one such cell.
    slips
        The error for each condition that looks like a slip, unless another shard has a match.
    """

    mask: Mask
    doubts: dict[str, tuple[int, str]]
    slips: dict[Condition, str]


class Filters:
    """Answers filters on one commit, and remembers the latest."""

    def __init__(self, pieces: RecordSet, patterns: RecordSet, metadata_fields: tuple[str, ...]) -> None:
        self._records = {"piece": pieces, "pattern": patterns}
        self._schema, self._metadata = build_schema(pieces.profile, metadata_fields), metadata_fields
        self._answer, self._values = lru_cache(16)(self._find), lru_cache(16)(self._read_values)
        self._searcher = cache(partial(_open, self._schema))

    def mask(self, kind: str, text: str) -> Mask:
        """The live pieces or patterns that pass. One whose cell does not tell is left out, with a warning."""
        with _reading(self._records[kind]):
            mask, doubts, slips = self._answer(kind, text)
        all_doubts, all_slips = zip(*gather("filter", (doubts, slips)), strict=True)
        for condition, message in slips.items():
            if all(condition in each for each in all_slips):
                raise QueryError(message)
        for field in dict.fromkeys(field for each in all_doubts for field in each):
            counts, cells = zip(*(each[field] for each in all_doubts if field in each), strict=True)
            warn(
                f"the filter leaves out {sum(counts):,} {kind}(s) whose '{field}' "
                f"does not tell if they pass, such as '{cells[0]}'"
            )
        return mask

    def _find(self, kind: str, text: str) -> _Answer:
        live, judged, slips = self._records[kind].live, dict[Condition, Verdicts](), dict[Condition, str]()

        def judge(node: Operation | Condition) -> Verdicts:
            if isinstance(node, Condition):
                try:
                    return judged.setdefault(node, self._judge(kind, node))
                except UnmatchedError as error:
                    slips[node] = str(error)
                    return np.full(len(live), NO)
            for one, following in pairwise(node.operands):
                if isinstance(one, Condition) and isinstance(following, Condition):
                    self._check_stray_word(kind, one, node.operator, following)
            found = np.array([judge(operand) for operand in node.operands])
            joined: Verdicts = found.max(0) if node.operator == "OR" else found.min(0)
            return YES - joined if node.operator == "NOT" else joined

        verdicts = judge(parse_filter(text)) * live
        mask, doubts = verdicts == YES, {}
        for condition, own in judged.items():
            if not mask.any() and not condition.is_quoted and _LISTED.search(condition.text):
                slips[condition] = f"the filter takes '{condition.text}' for text: use AND, OR, NOT or quotes"
            if len(unsure := np.flatnonzero((own == UNSURE) & (verdicts == UNSURE))):
                cell = self._records[kind].details(int(unsure[0]))["fields"].get(condition.field)
                doubts[condition.field] = len(unsure), str(cell)
        mask.flags.writeable = False
        return _Answer(mask, doubts, slips)

    def _check_stray_word(self, kind: str, one: Condition, operator: str, word: Condition) -> None:
        """In ``key:D minor`` and ``rhythm:jig OR reel``, the last word would be looked for in the names."""
        if word.field or word.is_quoted or not one.text or one.field in ("", *TEXT_FIELDS):
            return
        if operator == "OR":
            meant, is_likely = f"({one.text} OR {word.text})", False
            with suppress(QueryError):
                is_likely = bool((self._judge(kind, word._replace(field=one.field)) == YES).any())
        else:
            meant = f'"{one.text} {word.text}"'
            is_likely = read_cell(one.field, meant[1:-1])[0].scale > Scale.TEXT
        if is_likely:
            raise QueryError(
                f'in the filter, write {one.field}:{meant}, or "{word.text}" to search the names'
            )

    def _judge(self, kind: str, asked: Condition) -> Verdicts:
        own = ("id", *NUMBERS[kind], *(("kind", "piece") if kind == "pattern" else ()))
        if asked.field not in (known := dict.fromkeys(("", *own, *TEXT_FIELDS, *self._metadata))):
            names = ", ".join(filter(None, known))
            raise QueryError(f"the filter names the field '{asked.field}', but {kind}s have {names}")
        if kind == "pattern" and asked.field not in own:
            return self._judge("piece", asked)[self._owners]
        if asked.field == "kind":
            asked = asked._replace(text=asked.text.lower())
            if not any(fnmatchcase(name, asked.text) for name in PATTERN_KINDS):
                raise QueryError(f"the filter's kind must be one of {', '.join(PATTERN_KINDS)}")
        if asked.field == "composer" and asked.text == "*":
            return self._values(kind, asked.field).is_present * YES
        if asked.field not in TEXT_FIELDS and value_field_name(asked.field) in self._schema:
            return self._values(kind, asked.field).judge(asked, lambda: self._words(kind, asked))
        if asked.ends:
            raise QueryError(f"'{asked.field}' holds text, and a filter's range takes numbers or dates")
        return self._words(kind, asked) * YES

    def _words(self, kind: str, asked: Condition) -> Mask:
        records = self._records[kind]
        if (kind, asked.field) == ("pattern", "id"):  # as terms, they would take a hundredth of the index
            return np.array([_is_named(name, asked) for name in records.derive(_ids)], bool)
        found = np.zeros(len(records.live), bool)
        wanted = [self._query(name, asked) for name in ([asked.field] if asked.field else TEXT_FIELDS)]
        if not any(wanted):
            raise QueryError(f"the filter's '{asked.text}' is not a word, or one word with wildcards")
        for segment, base in zip(records.segments, records.bases, strict=False):
            for each in filter(None, wanted):
                found[base + np.fromiter(self._searcher(segment).docs_for_query(each), np.int64)] = True
        if asked.field in ("id", "piece"):  # Whoosh knows only the stored ids
            for number, name in records.derive(relabelled_ids, asked.field).items():
                found[number] = _is_named(name, asked)
        return found

    def _query(self, field: str, asked: Condition) -> query.Query | None:
        def words(text: str, is_split: bool = True) -> list[str]:
            return list(self._schema[field].process_text(text, tokenize=is_split))

        if re.search("[*?]", asked.text) and not asked.is_quoted:
            (whole,), letters = words(asked.text, False), re.sub("[*?]", "", asked.text)
            if letters and field != "path" and words(letters) != words(letters, False):
                return None
            return query.Wildcard(field, whole.replace("[", "[[]")).normalize()
        found = words(asked.text)
        return query.Phrase(field, found) if found[1:] else query.Term(field, found[0]) if found else None

    def _read_values(self, kind: str, field: str) -> Values:
        return Values(field, self._records[kind], _read_column)

    @cached_property
    def _owners(self) -> NDArray[np.intp]:
        """The number of each pattern's piece."""
        keys = np.where(self._records["piece"].live, self._records["piece"].keys, -1)
        order = keys.argsort()
        return order.take(keys[order].searchsorted(self._records["pattern"].column("piece")), mode="clip")


@contextmanager
def _reading(records: RecordSet) -> Iterator[None]:
    try:
        with _LOCK, restricted():
            yield
    except pickle.UnpicklingError as error:
        raise damaged(records.segments[0].folder, f"cannot be read: {error}") from None


def _read_column(records: RecordSet, field: str) -> NDArray[Any]:
    schema, name = (
        build_schema(records.profile, [] if field in RESERVED else [field]),
        value_field_name(field),
    )
    parts = [np.empty(0, row := schema[name].column_type.row)]
    with _reading(records):
        for segment in records.segments:
            reader = _open(schema, segment).reader()
            has_field = reader.has_column(name)  # a segment may be older than the field
            parts.append(
                reader.column_reader(name, translate=False) if has_field else np.zeros(segment.count, row)
            )
    return np.concatenate(parts)


def _open(schema: Schema, segment: Segment) -> Searcher:
    """Whoosh reads the snapshot's mapping: on disk, a merge may have deleted the file."""
    verify_compound(segment)
    storage = RamStorage()
    storage.open_file = lambda name, **_: StructFile(segment.compound, name=name)
    return Searcher(SegmentReader(storage, schema, segment.entry, codec=W3Codec()))
