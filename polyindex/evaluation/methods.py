"""The methods that can be compared, each with its own options."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from polyindex.contents import count_records
from polyindex.errors import InputError
from polyindex.evaluation.queries import Queries
from polyindex.index import Index
from polyindex.profile import PAPER_FIELDS, VOICE
from polyindex.search import pipeline
from polyindex.search.options import MATCHES, METHODS, PAPER_METHODS, Options
from polyindex.search.source import is_structured

SIMILAR = "similar"


class Method(NamedTuple):
    """A way to search. `label` is how the user named it, such as ``nested:all``."""

    label: str
    name: str
    options: Options

    def check(self, index: Index, queries: Queries | None) -> None:
        """Raise an error now if no query could run."""
        if queries is None and self.name != SIMILAR:
            raise InputError(f"the method {self.name} needs queries (--queries); only similar does without")
        pipeline.passes_nothing(
            index.collection, "pattern" if self.name == "patterns" else "piece", self.options.where
        )
        if self.name != SIMILAR:
            uses_paper_words = self.name in PAPER_METHODS or all(map(is_structured, (queries or {}).values()))
            index.profile.require_words(self.options.words if uses_paper_words else VOICE)
        if self.name == "patterns" and not count_records(index.shards, "pattern"):
            raise InputError("the index holds no patterns: run 'polyindex index' without --no-patterns")

    def rank(self, index: Index, source: Any) -> list[tuple[str, float]]:
        """The id and score of each hit, best first."""
        hits: Sequence[Any]
        if self.name == SIMILAR:
            hits = index.similar(source, top=self.options.top, where=self.options.where)
        else:
            hits = pipeline.search(index.shards, source, self.options)
        return [(hit.id, hit.score) for hit in hits]


def parse_methods(labels: Sequence[str], shared: Options) -> list[Method]:
    """Methods from names such as ``melody``, ``melody:pitch`` and ``nested:all``, each once.

    The `shared` match and words serve the methods that take them and do not name their own.
    """
    methods = []
    for label in dict.fromkeys(label.strip().lower() for label in labels):
        name, _, option = label.partition(":")
        if name not in (*METHODS, SIMILAR):
            raise InputError(f"there is no method '{name}': use one of {', '.join(METHODS)}, {SIMILAR}")
        choices = () if name == SIMILAR else PAPER_FIELDS if name in PAPER_METHODS else MATCHES
        if option and option not in choices:
            forms = ", ".join([name, *(f"{name}:{choice}" for choice in choices)])
            raise InputError(f"there is no method '{label}': use {forms}")
        match = (option or shared.match) if choices == MATCHES else Options.match
        words = (option or shared.words) if choices == PAPER_FIELDS else shared.words
        options = replace(shared, method=name if choices else Options.method, match=match, words=words)
        methods.append(Method(label, name, options))
    if shared.match != Options.match and all(method.options.match != shared.match for method in methods):
        raise InputError(f"no method here uses match '{shared.match}': it works with melody and patterns")
    return methods
