"""The methods that can be compared: polyindex's own, each with its options and index, and outside ones."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from polyindex.contents import count_records
from polyindex.errors import InputError, QueryError
from polyindex.evaluation.queries import Queries
from polyindex.index import Index
from polyindex.profile import PAPER_FIELDS, VOICE
from polyindex.search import pipeline
from polyindex.search.options import MATCHES, METHODS, Options
from polyindex.search.source import is_structured

SIMILAR, FUNCTION, RUN = "similar", "function", "run"
_METHOD_FORM = "a method is a name such as 'nested:all', a pair of a name and its index, or a function"
_RUN_FORM = "a run is a TREC file, or {query id: {piece id: score}}"


class Method(NamedTuple):
    """A way to search, as a report describes it.

    Attributes
    ----------
    label
        What the user called it, such as ``nested:all@n5``.
    name
        One of `Index.search`, or else `SIMILAR`, `FUNCTION` or `RUN`.
    title
        The label, with any option that it takes from the whole evaluation.
    folders
        Those of the index that it searches.
    """

    label: str
    name: str
    options: Options
    title: str = ""
    folders: tuple[str, ...] = ()

    @property
    def is_outside(self) -> bool:
        """Whether polyindex does not make its rankings."""
        return self.name in (FUNCTION, RUN)

    def uses_words(self, queries: Queries | None) -> bool:
        """Whether the option `words` matters to it."""
        has_structured = self.name != SIMILAR and any(map(is_structured, (queries or {}).values()))
        return self.options.is_papers or has_structured

    def check(self, index: Index, queries: Queries | None) -> None:
        """Raise an error now if no query could run."""
        if queries is None and self.name != SIMILAR:
            raise InputError(f"the method {self.name} needs queries (--queries); only similar does without")
        pipeline.passes_nothing(
            index.collection, "pattern" if self.name == "patterns" else "piece", self.options.where
        )
        is_textual = self.name != SIMILAR and all(map(is_structured, (queries or {}).values()))
        try:
            index.profile.require_words(self.options.words if self.options.is_papers or is_textual else VOICE)
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from None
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


class Entrant(NamedTuple):
    """A method with what it ranks by: its function, its run, its own index, or None for the common index."""

    method: Method
    means: Any = None

    @property
    def path(self) -> Path | None:
        """The run file or the index folder that it names."""
        return self.means if isinstance(self.means, Path) else None


def parse_entrants(methods: list[Any], runs: Any, shared: Options) -> list[Entrant]:
    """The methods and then the runs, each once and with a label of its own. Nothing is opened yet.

    Each of `methods`, and `runs`, is one, a list or a dict.
    The `shared` match and words serve the methods that take them and do not name their own.
    """
    listed = (pair for given in methods for pair in _listed(given, _is_one_method))
    entrants = [_labelled(_parse(each, shared), label) for label, each in listed]
    entrants += [_labelled(_parse_run(each, shared), label) for label, each in _listed(runs, _is_one_run)]
    distinct: dict[str, Entrant] = {}
    for entrant in entrants:
        if entrant not in distinct.values():
            label = entrant.method.label
            choices = (f"{label}-{number}" if number > 1 else label for number in count(1))
            free = next(choice for choice in choices if choice not in distinct)
            distinct[free] = entrant if free == label else _labelled(entrant, free)
    return list(distinct.values())


def _listed(given: Any, is_one: Callable[[Any], bool]) -> Iterator[tuple[str, Any]]:
    """Each of one, a list or a dict, with the label that the dict gives it."""
    if given is None:
        return
    if is_one(given) or not isinstance(given, Iterable):
        yield "", given
    elif isinstance(given, Mapping):
        yield from ((str(label), each) for label, each in given.items())
    else:
        for each in given:
            yield from _listed(each, is_one) if isinstance(each, Mapping) else [("", each)]


def _is_one_method(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and any(isinstance(each, Index | os.PathLike) for each in given)
    return is_pair or isinstance(given, str)


def _is_one_run(given: Any) -> bool:
    return isinstance(given, str) or hasattr(given, "columns") or _is_run_in_memory(given)


def _is_run_in_memory(given: Any) -> bool:
    if not isinstance(given, Mapping) or not given or not all(isinstance(v, Mapping) for v in given.values()):
        return False
    return not any(isinstance(score, Mapping) for scores in given.values() for score in scores.values())


def _labelled(entrant: Entrant, label: str) -> Entrant:
    return entrant._replace(method=entrant.method._replace(label=label, title=label)) if label else entrant


def _outside(label: str, name: str, shared: Options) -> Method:
    return Method(label, name, Options(top=shared.top, where=shared.where), label)


def _parse_run(run: Any, shared: Options) -> Entrant:
    if isinstance(run, str | os.PathLike):
        return Entrant(_outside(Path(run).name, RUN, shared), Path(run))
    if not _is_run_in_memory(run):
        raise InputError(f"cannot compare with this {type(run).__name__}: {_RUN_FORM}")
    return Entrant(_outside(RUN, RUN, shared), run)


def _parse(given: Any, shared: Options) -> Entrant:
    if callable(given):
        name = str(getattr(getattr(given, "func", given), "__name__", type(given).__name__))
        return Entrant(_outside(name if name.isidentifier() else FUNCTION, FUNCTION, shared), given)
    if isinstance(given, str):
        text, at, folder = given.partition("@")
        if at and not folder.strip():
            raise InputError(f"the method '{given}' lacks an index's folder after the @")
        method = _parse_name(text, shared, at + folder.strip())
        return Entrant(method, Path(os.path.expanduser(folder.strip())) if at else None)
    match given:
        case (str(text), Index() | os.PathLike() | str() as index) | (Index() as index, str(text)):
            folder = index.path.name if isinstance(index, Index) else os.fspath(index)
            return Entrant(
                _parse_name(text, shared, f"@{folder}"), index if isinstance(index, Index) else Path(index)
            )
    raise InputError(f"cannot take {type(given).__name__} as a method: {_METHOD_FORM}")


def _parse_name(text: str, shared: Options, ending: str) -> Method:
    """From a name such as ``melody``, ``melody:pitch`` or ``nested:all``."""
    label = text.strip().lower()
    name, _, option = label.partition(":")
    try:
        options = replace(shared, method=Options.method if name == SIMILAR else name, match=Options.match)
    except QueryError:
        known = ", ".join([*METHODS, SIMILAR])
        raise InputError(
            f"there is no method '{name}': use one of {known}; N is a width, as in mod6"
        ) from None
    kind, choices = ("words", PAPER_FIELDS) if options.is_papers else ("match", MATCHES * (name != SIMILAR))
    if option and option not in choices:
        forms = ", ".join([name, *(f"{name}:{choice}" for choice in choices)])
        raise InputError(f"there is no method '{label}': use {forms}")
    if not choices:
        return Method(label + ending, name, options, label + ending)
    chosen: Any = option or getattr(shared, kind)
    title = label if chosen == getattr(Options, kind) else f"{name}:{chosen}"
    return Method(label + ending, options.method, replace(options, **{kind: chosen}), title + ending)
