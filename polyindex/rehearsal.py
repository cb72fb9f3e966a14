"""Compiling every search ahead of its first use, by running it on a small index of made-up music.

A stamp beside the compiled kernels says for which code this was done, so it is done once.
"""

import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from corpus_tools.export import notes_to_midi
from corpus_tools.melody import melody_to_text, read_melody
from corpus_tools.notes import Notes
from kernel_tools.stamps import cache_folder, code_stamp
from polyindex.config_files import CONFIG
from polyindex.errors import PolyindexError
from polyindex.index import Index
from polyindex.query.formulations import melody_to_words
from polyindex.search.options import MATCHES, PAPER_METHODS
from polyindex.store.writer import create_index
from polyindex.workers import Progress, Workers

SWITCH = "POLYINDEX_COMPILE_AHEAD"
_STAGE = "Compiling the searches, once for this machine"
_PIECES, _MANY_PARTS = 6, 300

Calls = Iterator[Callable[[], object]]


def compile_searches(index: Index, jobs: int | None, progress: Progress) -> None:
    """See that no search of this index will wait for the compiler."""
    segments, words = index.snapshot.segments, index.profile.words
    # Kernels are compiled apart for notes whose parts take two bytes.
    is_wide = any(segment.table("notes")["part"].itemsize > 1 for segment in segments)
    stamp, code = cache_folder() / "-".join(["rehearsed", *words, *["wide"] * is_wide]), code_stamp(CONFIG)
    if os.environ.get(SWITCH) == "0" or (stamp.is_file() and stamp.read_text() == code):
        return
    progress(_STAGE, 0, len(_ACTS) + 1)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, Workers(jobs) as workers:
        with _quiet():
            sample = _sample_index(Path(folder), index, is_wide)
        progress(_STAGE, 1, len(_ACTS) + 1)
        for done, _ in enumerate(workers.map(partial(_perform, sample), _ACTS), 2):
            progress(_STAGE, done, len(_ACTS) + 1)
    with suppress(OSError):  # without a stamp, the next run only finds everything compiled
        stamp.write_text(code)


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("polyindex")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.disabled = was_disabled


def _line(seed: int, length: int = 16) -> Notes:
    random = np.random.default_rng(seed)
    gaps, steps = random.choice([0.25, 0.5], length), random.choice([-3, -2, -1, 1, 2, 3], length)
    return Notes.of(gaps.cumsum() - gaps, 72 + steps.cumsum(), gaps)


def _piece(seed: int, parts: int = 2) -> Notes:
    """A line, several times over a bass."""
    line, rounds = _line(seed), max(12, parts // 16 + 1)
    onset = (line.onset + line.end[-1] * np.arange(rounds)[:, None]).ravel()
    pitch, duration = np.tile(line.pitch, rounds), np.tile(line.duration, 2 * rounds)
    track = np.append(np.zeros(len(onset), int), 1 + np.arange(len(onset)) % (parts - 1))
    return Notes.of(np.tile(onset, 2), np.append(pitch, 40 + pitch % 7 * 2), duration, track=track)


def _ostinato() -> Notes:
    """Even its rarest word is common."""
    return Notes.of(np.arange(1500) / 4, np.tile([60, 64, 62, 67, 65], 300))


def _sample_index(folder: Path, real: Index, is_wide: bool) -> Index:
    """It has a lone tune, a merged segment and a deleted piece, as each has kernels of its own."""
    music, has_patterns = folder / "music", len(real.snapshot.patterns) > 0
    music.mkdir()
    for name, parts in {"plain": 2, "wide": _MANY_PARTS}.items() if is_wide else [("plain", 2)]:
        create_index(folder / name, replace(real.profile, patterns="default"))
        (own := music / name).mkdir()
        for seed in range(_PIECES + 1):
            notes = _line(0, 48) if seed == _PIECES else _piece(seed // 2, parts)
            (own / f"{name}{seed}.mid").write_bytes(notes_to_midi(notes))
        (own / f"{name} ostinato.mid").write_bytes(notes_to_midi(_ostinato()))
        index = Index(folder / name)
        index.add(own / f"{name}0.mid", own / f"{name}1.mid", patterns=False, jobs=1)
        index.remove(f"{name}0.mid")
        index.add(own, patterns=has_patterns, jobs=1)
        (own / f"{name}5.mid").unlink()
        index.add(own, patterns=False, jobs=1)
    return Index([folder / own.name for own in sorted(music.iterdir())])


def _perform(sample: Index, act: Callable[[Index], Calls]) -> None:
    with _quiet():
        for call in act(sample):
            with suppress(PolyindexError):  # a profile may lack the words for some searches
                call()


def _text(notes: Notes) -> str:
    return melody_to_text(read_melody(notes))


def _melodies(index: Index) -> Calls:
    line = _line(0)
    for match in MATCHES:
        for notes in (line, _line(_PIECES)):  # a tune that is not there goes through every pass
            yield partial(index.search, _text(notes), match=match, explain=True)
    yield partial(index.search, np.tile(line.pitch, 2).tolist())
    yield partial(index.search, _text(_ostinato().take(slice(10))))
    yield partial(index.search, _text(line), method="patterns", where="notes:>1")
    yield partial(index.search, f"#uw8bars(#tune({_text(line)}) #exact({_text(_line(0, 6))}))", explain=True)
    yield lambda: index.engrave(index.search(_text(line))[0]).svg()
    with tempfile.TemporaryDirectory() as folder:
        time, track = np.arange(0, line.end[-1], 0.02), Path(folder, "sung.csv")
        hertz = 440 * 2 ** ((line.pitch[line.onset.searchsorted(time, "right") - 1] - 80.8) / 12)
        np.savetxt(track, np.column_stack([time, hertz]), "%.2f", ",", header="time,frequency", comments="")
        yield partial(index.search, track, explain=True)


def _passages(index: Index) -> Calls:
    for seed in (0, _PIECES):
        for length in (12, 80):
            yield partial(index.search, _piece(seed).take(slice(length)), explain=True)
    for piece in index.pieces():
        yield partial(index.similar, piece.id)
    yield partial(index.similar, _line(0, 40))
    yield partial(
        index.similar,
        replace(_piece(0), pitch=_piece(0).pitch + np.tile(np.array([0, 0, 12], np.uint8), 128)),
    )
    yield partial(index.duplicates, jobs=1)


def _words(index: Index) -> Calls:
    for field in set(index.profile.words) - {"voice"}:
        search = partial(index.search, words=field, explain=True)
        for method in PAPER_METHODS:
            for query in (_text(_line(0)), _line(0).pitch.tolist()):
                yield partial(search, query, method=method)
        words = " ".join(melody_to_words(read_melody(_line(0)), index.profile)[:3])
        for operator in ("od3", "uw9", "mod6", "syn", "passage20", "max", "band"):
            yield partial(search, f"#sum(#{operator}({words}))")


def _figures(index: Index) -> Calls:
    figure = _line(0, 6)
    for query in (_text(figure), figure.pitch.tolist(), _piece(0).take(slice(6))):
        for rule in ("same_key", "diatonic", "across_parts", "any_rhythm", "inversion"):
            yield partial(_list_all, index, query, rule)


def _list_all(index: Index, query: object, rule: str) -> object:
    found = index.find(query, **{rule: True})  # type: ignore[arg-type]
    return list(found), found.count_by("piece")


_ACTS = _melodies, _passages, _words, _figures  # they share few kernels, so they compile side by side
