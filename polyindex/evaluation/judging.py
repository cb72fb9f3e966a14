"""Matching queries, qrels and the index. What does not match is reported and left out of the measures."""

import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache

from polyindex.errors import InputError
from polyindex.evaluation.trec import Qrels
from polyindex.index import Index

_EXAMPLES = 3


@dataclass
class Judged:
    """The relevant pieces of each query that can be scored, and the ids that could not be used."""

    relevant: dict[str, frozenset[str]] = field(default_factory=dict)
    missing_pieces: list[str] = field(default_factory=list)
    queries_without_qrels: list[str] = field(default_factory=list)
    qrels_without_queries: list[str] = field(default_factory=list)
    queries_without_pieces: list[str] = field(default_factory=list)

    def left_out(self) -> dict[str, list[str]]:
        """Every id that could not be used, by cause."""
        return {cause: ids for cause, ids in vars(self).items() if cause != "relevant"}

    def warnings(self) -> list[str]:
        """One sentence for each kind of mismatch."""
        kinds = {
            "pieces in the qrels that the index lacks, left out": self.missing_pieces,
            "queries whose pieces the index lacks, left out": self.queries_without_pieces,
            "queries without qrels, left out": self.queries_without_qrels,
            "qrels without a query, left out": self.qrels_without_queries,
            "queries with nothing relevant, scored 0": [q for q, ids in self.relevant.items() if not ids],
        }
        return [f"{kind} ({len(ids):,}): {examples(ids)}" for kind, ids in kinds.items() if ids]


def examples(ids: Collection[str]) -> str:
    """The first few ids."""
    return ", ".join(list(ids)[:_EXAMPLES]) + (", ..." if len(ids) > _EXAMPLES else "")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").removeprefix("./")


def _by_folded(names: Iterable[str]) -> dict[str, str]:
    """Each name by its loose spelling, unless that fits several."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(_fold(name), []).append(name)
    return {folded: group[0] for folded, group in groups.items() if len(group) == 1}


def judge(index: Index, query_ids: Collection[str] | None, qrels: Qrels) -> Judged:
    """Without `query_ids`, each query of the qrels is a piece, which is not relevant to itself.

    An id may differ in letter case, in how its accents are composed, or in its slashes, if only one fits.
    """
    judged, missing = Judged(), set()
    loose_pieces = cache(lambda: _by_folded(piece.id for piece in index.pieces()))

    @cache
    def find_piece(name: str) -> str | None:
        piece = name if name in index else loose_pieces().get(_fold(name))
        if piece is None:
            missing.add(name)
        return piece

    loose_queries = _by_folded(query_ids or ())
    wanted: dict[str, list[str]] = {}
    for name, grades in qrels.items():
        if query_ids is None:
            query = find_piece(name)
        else:
            query = name if name in query_ids else loose_queries.get(_fold(name))
        if query is not None:
            wanted.setdefault(query, []).extend(piece for piece, grade in grades.items() if grade > 0)
        else:
            (judged.qrels_without_queries if query_ids else judged.queries_without_pieces).append(name)
    if query_ids and not wanted:
        raise InputError(f"the queries ({examples(query_ids)}) and qrels ({examples(qrels)}) share no id")
    for query in query_ids or wanted:
        if query not in wanted:
            judged.queries_without_qrels.append(query)
            continue
        pieces = frozenset(filter(None, map(find_piece, wanted[query]))) - {None if query_ids else query}
        if wanted[query] and not pieces:
            judged.queries_without_pieces.append(query)
        else:
            judged.relevant[query] = pieces
    judged.missing_pieces = sorted(missing)
    if not any(judged.relevant.values()):
        if not missing:
            raise InputError("the qrels call no piece relevant: a relevant piece has a grade above 0")
        held = examples([piece.id for piece in index.pieces()[: _EXAMPLES + 1]]) or "nothing"
        raise InputError(
            f"the index lacks the pieces that the qrels need ({examples(judged.missing_pieces)}). "
            f"An id is a path inside the indexed folder; this index holds {held}"
        )
    return judged
