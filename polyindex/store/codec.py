"""The Whoosh codec that shows a segment's arrays as ordinary terms, for stock Whoosh queries."""

import secrets
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np
from whoosh.codec import whoosh3
from whoosh.matching import LeafMatcher, ReadTooFar
from whoosh.query.spans import Span
from whoosh.reading import TermInfo, TermNotFound

from polyindex.profile import Profile
from polyindex.store.postings import Postings, position_at, record_of
from polyindex.store.schema import stored_fields, word_field_name
from polyindex.store.segment import MusicSegment, Segment
from polyindex.store.whoosh_internals import folder_of
from polyindex.words.fields import field_encoding

Term = tuple[str, bytes]


class MusicCodec(whoosh3.W3Codec):
    """Whoosh's own codec for ordinary fields, and the arrays for word fields."""

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile.to_dict()  # plain data, as this object is pickled

    @property
    def profile(self) -> Profile:
        """How the segment's words were made."""
        return Profile.from_dict(self._profile)

    def new_segment(self, storage: Any, indexname: str) -> MusicSegment:
        # Whoosh draws names from `random`, so in a program that seeds it they would repeat.
        return MusicSegment(self, indexname, segid=secrets.token_hex(8))

    def per_document_reader(self, storage: Any, segment: MusicSegment) -> Any:
        if not segment.is_compound():  # still being written, so it has no arrays yet
            return _DraftReader(storage, segment)
        return DocumentReader(storage, segment, self.profile)

    def terms_reader(self, storage: Any, segment: MusicSegment) -> "TermsReader":
        arrays = Segment(folder_of(storage), segment)
        return TermsReader(super().terms_reader(storage, segment), arrays, self.profile)


def _word_fields(segment: Segment, profile: Profile) -> dict[str, str]:
    return {word_field_name(segment.entry.kind, field): field for field in profile.words}


class _DraftReader(whoosh3.W3PerDocReader):
    """Ordinary fields keep no lengths. Whoosh would look for their file again at every posting."""

    def doc_field_length(self, docnum: int, name: str, default: int = 0) -> int:
        return default


class DocumentReader(whoosh3.W3PerDocReader):
    """Shows details as stored fields. Gives word fields exact lengths, where Whoosh has one lossy byte."""

    def __init__(self, storage: Any, entry: MusicSegment, profile: Profile) -> None:
        super().__init__(storage, entry)
        self.arrays, self.profile = Segment(folder_of(storage), entry), profile
        self._lengths = {
            name: self.arrays.records[f"{field}.length"]
            for name, field in _word_fields(self.arrays, profile).items()
        }

    def stored_fields(self, docnum: int) -> dict[str, Any]:
        return stored_fields(self.arrays.entry.kind, self.arrays.details(docnum))

    def doc_field_length(self, docnum: int, name: str, default: int = 0) -> int:
        return int(self._lengths[name][docnum]) if name in self._lengths else default

    def field_length(self, name: str) -> int:
        return int(np.sum(self._lengths.get(name, 0)))

    def min_field_length(self, name: str) -> int:
        return int(np.min(self._lengths.get(name, 0)))

    def max_field_length(self, name: str) -> int:
        return int(np.max(self._lengths.get(name, 0)))


class WordMatcher(LeafMatcher):
    """Walks the records that hold one word."""

    def __init__(
        self, postings: Postings, rows: tuple[int, int], term: Term, format_: Any, scorer: Any
    ) -> None:
        positions = position_at(postings.unpack(*np.array(rows)[:, None])[0], slice(None))
        records = record_of(postings.cells, positions)
        ids, firsts = np.unique(records, return_index=True)
        self.ids: list[int] = ids.tolist()
        self.bounds: list[int] = [*firsts.tolist(), len(positions)]
        self._positions, self._at = positions - postings.starts[records], 0
        self._term, self.format, self.scorer = term, format_, scorer

    def is_active(self) -> bool:
        return self._at < len(self.ids)

    def id(self) -> int:
        return int(self.ids[self._at])

    def all_ids(self) -> Iterator[int]:
        return iter(self.ids[self._at :])

    def weight(self) -> int:
        return int(self.bounds[self._at + 1] - self.bounds[self._at])

    def positions(self) -> list[int]:
        return list(self._positions[self.bounds[self._at] : self.bounds[self._at + 1]].tolist())

    def spans(self) -> list[Span]:
        return [Span(position) for position in self.positions()]

    def value(self) -> bytes:
        return bytes(self.format.encode(self.positions()))

    def supports_block_quality(self) -> bool:
        return False

    def reset(self) -> None:
        self._at = 0

    def next(self) -> None:
        self._at += 1

    def skip_to(self, docnum: int) -> None:
        if not self.is_active():
            raise ReadTooFar
        self._at = bisect_left(self.ids, docnum, self._at)

    def copy(self) -> "WordMatcher":
        twin = object.__new__(WordMatcher)
        twin.__dict__.update(self.__dict__)
        return twin


class TermsReader:
    """Answers for word fields, and passes the rest to Whoosh's reader. `all_terms` lists no words."""

    def __init__(self, stock: Any, segment: Segment, profile: Profile) -> None:
        self._stock, self._segment, self._profile = stock, segment, profile
        self._fields = _word_fields(segment, profile)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stock, name)

    def _rows(self, name: str, text: bytes) -> tuple[int, int]:
        field = self._fields[name]
        code = field_encoding(self._profile, field).word_to_code(text.decode("latin-1"))
        if code is None:
            return 0, 0
        starts, stops = self._segment.postings(field).find(np.array([code]))
        return int(starts[0]), int(stops[0])

    def __contains__(self, term: Term) -> bool:
        return self.frequency(*term) > 0 if term[0] in self._fields else term in self._stock

    def indexed_field_names(self) -> list[str]:
        return [*self._stock.indexed_field_names(), *self._fields]

    def matcher(self, name: str, text: bytes, format_: Any, scorer: Any = None) -> Any:
        if name not in self._fields:
            return self._stock.matcher(name, text, format_, scorer=scorer)
        start, stop = self._rows(name, text)
        if start == stop:
            raise TermNotFound(f"{name}:{text!r}")
        postings = self._segment.postings(self._fields[name])
        return WordMatcher(postings, (start, stop), (name, text), format_, scorer)

    def term_info(self, name: str, text: bytes) -> TermInfo:
        if name not in self._fields:
            return self._stock.term_info(name, text)
        found = self.matcher(name, text, None)
        lengths = self._segment.postings(self._fields[name]).lengths[found.ids]
        extremes = int(lengths.min()), int(lengths.max()), int(np.diff(found.bounds).max())
        return TermInfo(found.bounds[-1], len(found.ids), *extremes, found.ids[0], found.ids[-1])

    def frequency(self, name: str, text: bytes) -> float:
        if name not in self._fields:
            return float(self._stock.frequency(name, text))
        start, stop = self._rows(name, text)
        return stop - start

    def doc_frequency(self, name: str, text: bytes) -> int:
        return int(self.term_info(name, text).doc_frequency()) if (name, text) in self else 0

    def terms_from(self, name: str, prefix: bytes) -> Iterator[Term]:
        if name not in self._fields:
            yield from self._stock.terms_from(name, prefix)
            return
        encoding = field_encoding(self._profile, self._fields[name])
        codes = self._segment.postings(self._fields[name]).words.entries()[0]

        def spell(code: int) -> bytes:
            return encoding.code_to_word(int(code)).encode()

        yield from ((name, spell(code)) for code in codes[bisect_left(codes, prefix, key=spell) :])

    def items_from(self, name: str, prefix: bytes) -> Iterator[tuple[Term, TermInfo]]:
        return ((term, self.term_info(*term)) for term in self.terms_from(name, prefix))
