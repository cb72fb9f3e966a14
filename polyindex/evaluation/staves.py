"""Queries and hits in staff notation. The searches are run again when a report's page is made."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

from corpus_tools.errors import ReadError
from polyindex.engraving.cells import query_cell
from polyindex.errors import PolyindexError
from polyindex.escaping import escape
from polyindex.evaluation.methods import SIMILAR, Method
from polyindex.evaluation.queries import Queries
from polyindex.index import Index
from polyindex.search import pipeline
from polyindex.store.handle import Handle
from polyindex.store.origins import Origin


class Staves(NamedTuple):
    """What a method searched, and with what."""

    handle: Handle
    method: Method
    queries: Queries

    @classmethod
    def of(cls, index: Index | None, method: Method, queries: Queries) -> "Staves | None":
        """None unless the method searches for melodies in an index on this machine."""
        if index is None or index.scheduler or method.name == SIMILAR:
            return None
        return cls(copy(Handle.of(index.snapshot)), method, queries)

    def to_html(self, query: str, relevant: frozenset[str]) -> str:
        """The query, its first hit, and the first relevant hit if that is another."""
        try:
            figures = list(self._figures(self.queries[query], relevant))
        except (PolyindexError, ReadError, OSError):
            return '<p class="range">No notation: the index or the query has changed since the search.</p>'
        return "".join(
            f"<figure><figcaption>{escape(name)}</figcaption>{svg}</figure>" for name, svg in figures if svg
        )

    def _figures(self, source: Any, relevant: frozenset[str]) -> Iterator[tuple[str, str]]:
        snapshot = copy(self.handle).open()
        hits = pipeline.search(snapshot, source, self.method.options)
        yield "the query", query_cell(hits.melody) if hits.melody else ""
        first_relevant = next((rank for rank, hit in enumerate(hits) if hit.id in relevant), 0)
        for rank in sorted({0, first_relevant}) if hits else ():
            hit = Origin(self.handle, hits.melody).mark(hits[rank])
            yield f"{rank + 1}. {'✓ ' * (hit.id in relevant)}{hit.id}", hit._drawing()
