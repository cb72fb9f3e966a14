"""A melody as one of the five queries of Doraisamy and Rüger's Table 1, or as one ``#modN``."""

from collections.abc import Callable, Sequence
from functools import partial

from corpus_tools.melody import Melody
from polyindex.errors import QueryError
from polyindex.profile import Profile
from polyindex.query.nested import nested
from polyindex.query.operators import BM25, And, MusicalOrdered, Or, Structured, Sum, Word
from polyindex.query.settings import MAX_WORDS
from polyindex.query.wildcards import without_rhythm
from polyindex.words.fields import paper_encoding

_FORMULATIONS: dict[str, Callable[[Sequence[Structured]], Structured]] = {
    "bm25": BM25,
    "sum": Sum,
    "nested": nested,
    "and": And,
    "or": Or,
}


__all__ = ["formulate", "melody_to_words", "nested"]


def melody_to_words(melody: Melody, profile: Profile) -> list[str]:
    """A melody's words in order. If it has no rhythm, they have wildcards for ratios."""
    count, n = len(melody.notes), profile.paper.n
    if count < n:
        raise QueryError(f"the melody is too short: a word takes {n} notes, and it has {count}")
    if count >= MAX_WORDS + n:
        raise QueryError(
            f"the melody is too long: it has {count:,} notes, and the limit is {MAX_WORDS + n - 1:,}"
        )
    encoding = paper_encoding(profile.paper)
    words = [encoding.code_to_word(code) for code in encoding.encode_melody(melody.notes).tolist()]
    return words if melody.has_rhythm else [without_rhythm(word) for word in words]


def formulate(melody: Melody, method: str, profile: Profile, field: str) -> Structured:
    """The query of the method "bm25", "sum", "nested", "and", "or" or "modN", over the words "env" or "all".

    Examples
    --------
    >>> from corpus_tools.melody import read_melody
    >>> from polyindex.profile import load_profile
    >>> str(formulate(read_melody("B4:1 A4:1 G#4:1 A4:1 C5:4 D5:1"), "nested", load_profile("paper"), "env"))
    '#sum(#od3(bYaYA aYAYC) AYCIB)'
    """
    width = method.removeprefix("mod")
    is_mod = width != method and width.isdecimal() and len(width) < 10
    combine = partial(MusicalOrdered, int(width)) if is_mod else _FORMULATIONS.get(method)
    if combine is None:
        raise QueryError(f"there is no formulation '{method}': use one of {', '.join(_FORMULATIONS)}, modN")
    return combine([Word(field, word) for word in melody_to_words(melody, profile)])
