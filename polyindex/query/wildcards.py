"""Words as they are typed, with ``?`` for any ratio letter, and the codes that they stand for."""

from typing import Any

import numpy as np

from kernel_tools.arrays import Ints
from kernel_tools.jit import inner_kernel, kernel
from polyindex.errors import QueryError
from polyindex.store.postings import Postings
from polyindex.words.paper import PaperEncoding

WILDCARD = "?"
_HIGHEST = np.iinfo(np.int64).max


def find_fault(word: str, encoding: PaperEncoding) -> tuple[int, str] | None:
    """Where and why the encoding cannot spell a word, or None if it can."""
    if len(word) != len(encoding.alphabets):
        return 0, f"a word of this index has {len(encoding.alphabets)} letters, not {len(word)}"
    for place, (letter, alphabet) in enumerate(zip(word, encoding.alphabets, strict=True)):
        if place % 2 == 0 and letter not in alphabet:
            return place, f"{letter!r} is not an interval letter: use 0, A to Z (up) or a to z (down)"
        if place % 2 and letter not in alphabet + WILDCARD:
            return place, f"{letter!r} is not a ratio letter: use one of {alphabet}, or {WILDCARD} for any"
    return None


def code_of(word: str, encoding: PaperEncoding) -> int | None:
    """A word's code, or None if it has wildcards. Raises QueryError if it cannot be spelled."""
    code = encoding.word_to_code(word)
    if code is None and (fault := find_fault(word, encoding)):
        raise QueryError(f"{word!r}: {fault[1]}")
    return code


def without_rhythm(word: str) -> str:
    """The word with any ratios."""
    return WILDCARD.join(word[::2])


def locate_word(word: str, encoding: PaperEncoding, postings: Postings) -> tuple[Ints, Ints]:
    """As `Postings.locate`, for the codes that a word stands for."""
    if (code := code_of(word, encoding)) is not None:
        return postings.locate(np.array([code]))
    digits = [alphabet.find(letter) for letter, alphabet in zip(word, encoding.alphabets, strict=True)]
    radices = np.array([len(alphabet) for alphabet in encoding.alphabets])
    sought, blocks = np.array(digits), postings.words.codes_before_blocks()
    codes, starts, stops = postings.words.entries(
        _fitting(blocks, np.append(blocks[1:], _HIGHEST), sought, radices)
    )
    entries = _fitting(codes, codes, sought, radices)
    starts, stops = starts[entries], stops[entries]
    postings.table.verify(starts, stops)
    return starts, stops


@kernel
def _fitting(lows: Ints, highs: Ints, digits: Ints, radices: Ints) -> Ints:
    """Which of some rising ranges of codes may hold one with these digits, where -1 is any."""
    values = np.ones(len(digits), np.int64)
    for place in range(len(digits) - 1, 0, -1):
        values[place - 1] = values[place] * radices[place]
    found, count, row = np.empty(len(lows), np.int64), 0, 0
    while row < len(lows):
        least = _least_from(lows[row], digits, radices, values)
        found[count] = row
        count += least <= highs[row]
        step, row = 1, row + 1
        while step:  # gallop to the first range that reaches that
            is_before = row + step <= len(lows) and highs[row + step - 1] < least
            row, step = (row + step, 2 * step) if is_before else (row, step // 2)
    return found[:count].copy()


@inner_kernel
def _least_from(code: Any, digits: Ints, radices: Ints, values: Ints) -> Any:
    """The code itself if it fits, or else a greater one before which none does."""
    ending = code
    for place in range(len(digits)):
        digit = ending // values[place]
        if digits[place] >= 0 and digit != digits[place]:
            return code - ending + (digits[place] + radices[place] * (digit > digits[place])) * values[place]
        ending -= digit * values[place]
    return code
