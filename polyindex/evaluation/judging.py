"""Matching queries, qrels and the index. What does not match is reported and left out of the measures."""

import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from polyindex.errors import InputError
from polyindex.evaluation.trec import Qrels
from polyindex.index import Index

_EXAMPLES = 3


@dataclass
class Judged:
    """The relevant pieces of each query that can be scored, and the ids that could not be used."""

    are_pieces: bool = False  # whether the queries are
    relevant: dict[str, frozenset[str]] = field(default_factory=dict)
    missing_pieces: list[str] = field(default_factory=list)
    queries_without_qrels: list[str] = field(default_factory=list)
    qrels_without_queries: list[str] = field(default_factory=list)
    queries_without_pieces: list[str] = field(default_factory=list)

    def left_out(self) -> dict[str, list[str]]:
        """Every id that could not be used, by cause."""
        return {cause: ids for cause, ids in vars(self).items() if isinstance(ids, list)}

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


def loosely(names: Collection[str]) -> Callable[[str], str | None]:
    """Finds the name that is meant by one that differs in case, accents or slashes, if only one fits."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(_fold(name), []).append(name)
    spelled = {folded: group[0] for folded, group in groups.items() if len(group) == 1}
    return lambda name: name if name in names else spelled.get(_fold(name))


class Pool:
    """The pieces of all the indexes in an evaluation. Ids are listed only if they have to be."""

    def __init__(self, indexes: Iterable[Index]) -> None:
        self._indexes = list({tuple(index.paths): index for index in indexes}.values())
        self.find, self.excluded_by = cache(self._find), cache(self._excluded_by)

    def __len__(self) -> int:
        return len(self._ids) if self._indexes[1:] else len(self._indexes[0])

    @cached_property
    def _ids(self) -> dict[str, None]:
        return dict.fromkeys(piece.id for index in self._indexes for piece in index.pieces())

    @cached_property
    def _loosely(self) -> Callable[[str], str | None]:
        return loosely(self._ids)

    def _find(self, name: str) -> str | None:
        return name if any(name in index for index in self._indexes) else self._loosely(name)

    def _excluded_by(self, where: str | None) -> Collection[str]:
        if not where:
            return ()
        return self._ids.keys() - {piece.id for index in self._indexes for piece in index.pieces(where=where)}

    def warnings(self) -> list[str]:
        """One sentence for each index that lacks pieces which another has."""
        return [
            f"{index!r} has only {len(index):,} of the {len(self):,} pieces, and misses the others"
            for index in self._indexes
            if len(index) < len(self)
        ]

    def explain_ids(self) -> str:
        """What to tell a user whose ids match nothing."""
        held = examples([piece.id for piece in self._indexes[0].pieces()[: _EXAMPLES + 1]]) or "nothing"
        return f"An id is a path inside the indexed folder; this index holds {held}"


def judge(pool: Pool, query_ids: Collection[str] | None, qrels: Qrels) -> Judged:
    """Without `query_ids`, each query of the qrels is a piece, which is not relevant to itself."""
    judged, missing = Judged(are_pieces=query_ids is None), set()

    def find_piece(name: str) -> str | None:
        if (piece := pool.find(name)) is None:
            missing.add(name)
        return piece

    find_query = find_piece if query_ids is None else loosely(query_ids)
    wanted: dict[str, list[str]] = {}
    for name, grades in qrels.items():
        if (query := find_query(name)) is not None:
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
        raise InputError(
            f"the index lacks the pieces that the qrels need ({examples(judged.missing_pieces)}). "
            + pool.explain_ids()
        )
    return judged
