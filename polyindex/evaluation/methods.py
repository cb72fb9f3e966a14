"""The methods that can be compared, each with its own options."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from polyindex.errors import InputError
from polyindex.evaluation.queries import Queries
from polyindex.index import Index, allowed
from polyindex.searching import MATCHES, METHODS, PAPER_METHODS, WORDS, Request

SIMILAR = "similar"


class Method(NamedTuple):
    """A way to search. `label` is how the user named it, such as ``nested:all``."""

    label: str
    name: str
    match: str
    words: str
    where: str | None
    top: int

    def check(self, index: Index, queries: Queries | None) -> None:
        """Raise an error now if no query could run."""
        if queries is None and self.name != SIMILAR:
            raise InputError(f"the method {self.name} needs queries (--queries); only similar does without")
        snapshot = index.snapshot
        allowed(snapshot, snapshot.patterns if self.name == "patterns" else snapshot.pieces, self.where)
        if self.name != SIMILAR:
            Request(self.name, self.match, self.words, self.top)
            are_structured = all(str(query).lstrip().startswith("#") for query in (queries or {}).values())
            uses_paper_words = self.name in PAPER_METHODS or are_structured
            index.profile.require_words(self.words if uses_paper_words else "voice")
        if self.name == "patterns" and not len(snapshot.patterns):
            raise InputError("the index holds no patterns: run 'polyindex index' without --no-patterns")

    def rank(self, index: Index, source: Any) -> list[tuple[str, float]]:
        """The id and score of each hit, best first."""
        hits: Sequence[Any]
        if self.name == SIMILAR:
            hits = index.similar(source, top=self.top, where=self.where)
        else:
            hits = index.search(
                source, method=self.name, match=self.match, words=self.words, where=self.where, top=self.top
            )
        return [(hit.id, hit.score) for hit in hits]


def parse_methods(labels: Sequence[str], match: str, words: str, where: str | None, top: int) -> list[Method]:
    """Methods from names such as ``melody``, ``melody:pitch`` and ``nested:all``, each once.

    `match` and `words` serve the methods that take them and do not name their own.
    """
    match, words, methods = match.lower(), words.lower(), []
    for label in dict.fromkeys(label.strip().lower() for label in labels):
        name, _, option = label.partition(":")
        if name not in (*METHODS, SIMILAR):
            raise InputError(f"there is no method '{name}': use one of {', '.join(METHODS)}, {SIMILAR}")
        options = () if name == SIMILAR else WORDS if name in PAPER_METHODS else MATCHES
        if option and option not in options:
            choices = ", ".join([name, *(f"{name}:{choice}" for choice in options)])
            raise InputError(f"there is no method '{label}': use {choices}")
        own_match = (option or match) if options == MATCHES else "both"
        own_words = (option or words) if options == WORDS else words
        methods.append(Method(label, name, own_match, own_words, where, top))
    if match != "both" and all(method.match != match for method in methods):
        raise InputError(f"no method here uses match '{match}': it works with melody and patterns")
    return methods
