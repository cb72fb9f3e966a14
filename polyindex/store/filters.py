"""``--where``: Whoosh's own query syntax over the ordinary fields, as a mask of records."""

import io
import pickle
import re
import threading
from functools import lru_cache
from typing import Any

import numpy as np
from whoosh import qparser, query
from whoosh.codec.whoosh3 import W3Codec
from whoosh.fields import Schema
from whoosh.filedb.filestore import RamStorage
from whoosh.filedb.structfile import StructFile
from whoosh.reading import SegmentReader
from whoosh.searching import Searcher
from xxhash import xxh3_64_intdigest

from polyindex.errors import QueryError
from polyindex.store.schema import TEXT_FIELDS, WordField
from polyindex.store.segment import COMPOUND, Segment
from polyindex.store.snapshot import Mask, RecordSet
from polyindex.store.tables import damaged
from polyindex.store.unpickling import restricted

MAX_LENGTH, MAX_DEPTH = 2000, 32
_QUOTED = re.compile(r"""\"[^"]*"|(?<![^\s:(])'[^']*'(?![^\s)])""")
_EXAMPLES = 'composer:bach, title:"moonlight sonata" or notes:[100 TO 500]'


def verify_compound(segment: Segment) -> None:
    """Raise DamagedIndexError unless Whoosh's own file of the segment is as written."""
    if xxh3_64_intdigest(segment.compound) != segment.entry.compound_checksum:
        raise damaged(segment.entry.path(segment.folder, COMPOUND), "fails its checksum")


class _SegmentStorage(RamStorage):
    """Serves the compound file from the snapshot's mapping: on disk, a merge may have deleted it."""

    supports_mmap = False

    def __init__(self, segment: Segment) -> None:
        super().__init__()
        self._segment = segment

    def open_file(self, name: str, **options: Any) -> StructFile:
        verify_compound(self._segment)
        return StructFile(io.BytesIO(self._segment.compound), name=name)


class Filters:
    """Answers filters on one set of records, and remembers the latest."""

    def __init__(self, records: RecordSet, schema: Schema) -> None:
        self._records, self._schema = records, schema
        self._searchers: list[Searcher] = []
        self._lock = threading.Lock()  # Whoosh's readers seek in shared files
        self.mask = lru_cache(maxsize=16)(self._mask)

    def _mask(self, text: str) -> Mask:
        parsed = parse_filter(text, self._schema)
        mask = np.zeros(len(self._records.live), bool)
        try:
            with self._lock, restricted():
                self._searchers = self._searchers or [self._open(s) for s in self._records.segments]
                for searcher, base in zip(self._searchers, self._records.bases, strict=False):
                    mask[base + np.fromiter(_matches(searcher, parsed), np.int64)] = True
        except pickle.UnpicklingError as error:
            raise damaged(self._records.segments[0].folder, f"cannot be read: {error}") from None
        except query.QueryError as error:
            raise QueryError(f"the filter '{text}' cannot be run: {error}") from None
        mask &= self._records.live
        mask.flags.writeable = False
        return mask

    def _open(self, segment: Segment) -> Searcher:
        return Searcher(SegmentReader(_SegmentStorage(segment), self._schema, segment.entry, codec=W3Codec()))


def _matches(searcher: Searcher, parsed: query.Query) -> set[int]:
    """Boolean operators run on sets, which is faster than Whoosh's matchers and exact for NOT."""
    if isinstance(parsed, query.Not):
        return set(range(searcher.doc_count_all())) - _matches(searcher, parsed.query)
    if isinstance(parsed, query.Phrase) and len(parsed.words) == 1:  # a quoted id has no positions
        return _matches(searcher, query.Term(parsed.fieldname, parsed.words[0]))
    if isinstance(parsed, query.AndNot):
        return _matches(searcher, parsed.a) - _matches(searcher, parsed.b)
    if isinstance(parsed, query.And | query.Or):
        found = [_matches(searcher, child) for child in parsed.subqueries] or [set()]
        return set.intersection(*found) if isinstance(parsed, query.And) else set.union(*found)
    return set(searcher.docs_for_query(parsed))


def parse_filter(text: str, schema: Schema) -> query.Query:
    """Parse a filter. Mistakes are caught first, or Whoosh would search for something else."""
    bare = _QUOTED.sub("x", text)
    fields = [name for name, field in schema.items() if not isinstance(field, WordField)]
    if len(text) > MAX_LENGTH or bare.count("(") > MAX_DEPTH:
        raise QueryError(f"a filter may have at most {MAX_LENGTH:,} characters and {MAX_DEPTH} brackets")
    ranges_closed = len(re.findall(r"[\[{]", bare)) == len(
        re.findall(r"(?i)[\[{][^\]}]*\bTO\b[^\]}]*[\]}]", bare)
    )
    if '"' in bare or bare.count("(") != bare.count(")") or not ranges_closed:
        raise QueryError(f"the filter '{text}' has an unclosed quote, bracket or range: write {_EXAMPLES}")
    for name, value in re.findall(r"(?<![^\s(])(\w+):([<>=]*\s?[^\s)]?)", bare):
        if name.lower() not in fields:
            raise QueryError(f"the filter names the field '{name}', but the fields are {', '.join(fields)}")
        if not value.lstrip("<>=")[:1].strip():
            raise QueryError(f"the filter needs a value right after '{name}:', as in {_EXAMPLES}")
    parser = qparser.MultifieldParser(TEXT_FIELDS, schema)
    parser.add_plugin(qparser.GtLtPlugin())
    lowered = re.sub(rf"{_QUOTED.pattern}|(?<![^\s(])(\w+:)", lambda m: m[1].lower() if m[1] else m[0], text)
    try:
        parsed = parser.parse(lowered, normalize=False)  # normalising merges ranges wrongly
    except (IndexError, ValueError, AttributeError, qparser.QueryParserError):
        raise QueryError(f"the filter '{text}' cannot be read: write, for example, {_EXAMPLES}") from None
    for leaf in parsed.leaves():
        if error := getattr(leaf, "error", None):
            raise QueryError(f"the filter '{text}' cannot be read: {error}")
    return parsed
