"""Aligning singing with stored notes: from each anchor, forwards and then backwards."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Floats, Ints, signed
from kernel_tools.jit import inner_kernel, kernel
from polyindex.melody.anchors import Anchors
from polyindex.singing.appraising import appraise
from polyindex.singing.growing import NEVER, PARTIAL, Beam, grow
from polyindex.singing.hearing import Slices
from polyindex.singing.links import Links, Piece
from polyindex.singing.settings import Effort, Traits, load_costs
from polyindex.store.note_columns import NoteColumns, is_on_top, velocity_of
from polyindex.store.snapshot import RecordSet
from polyindex.words.voice import TICK


class Seeds(NamedTuple):
    """For each place: a record's `note` that is taken to start with a slice, in some key and at some pace."""

    number: Ints
    note: Ints
    slice: Ints
    key: Floats
    pace: Floats

    def take(self, selection: Any) -> "Seeds":
        """Some of the places."""
        return Seeds._make(column[selection] for column in self)


class Alignments(NamedTuple):
    """A row for each seed.

    Attributes
    ----------
    seeds
        Better seeds for the same places: near the middle, with the key and pace of the whole alignment.
    notes
        The record's note that each slice belongs to, or -1.
    note_nats
        What each note earns, at its first slice.
    """

    seeds: Seeds
    nats: Floats
    notes: NDArray[np.int32]
    note_nats: NDArray[np.float32]


def join_seeds(parts: Sequence[Seeds]) -> Seeds:
    """One after another."""
    return Seeds._make(map(np.concatenate, zip(*parts, strict=True)))


def join_alignments(parts: Sequence[Alignments]) -> Alignments:
    """One after another."""
    seeds, *columns = zip(*parts, strict=True)
    return Alignments(join_seeds(seeds), *map(np.concatenate, columns))


def anchors_to_seeds(anchors: Anchors, records: RecordSet) -> Seeds:
    """Find the note that each anchor means."""
    note, pitch = np.zeros((2, len(anchors.number)), np.int64)
    for notes, tasks in tasks_by_segment(records, anchors.number):
        _find_notes(notes, tasks, anchors.tick, anchors.pitch_class, note, pitch)
    key, pace = (pitch - anchors.query_pitch).astype(float), anchors.stretch**-0.8
    return Seeds(anchors.number, note, anchors.query_note, key, pace)


def align(slices: Slices, records: RecordSet, seeds: Seeds, effort: Effort) -> Alignments:
    """The best alignment through each seed."""
    count, (costs, link_costs, traits) = len(seeds.number), load_costs()
    paths = np.full((count, len(slices.pitch)), -1, np.int32)
    found = Alignments(
        seeds.take(np.arange(count)), np.zeros(count), paths, np.zeros(paths.shape, np.float32)
    )
    partials = np.empty(len(slices.onset) * effort.width, PARTIAL)
    for notes, tasks in tasks_by_segment(records, seeds.number):
        beam = Beam(slices, costs, effort, Links.empty(link_costs), partials)
        _align_all(beam, traits, notes, tasks, found)
    return found


def tasks_by_segment(records: RecordSet, numbers: Ints) -> list[tuple[NoteColumns, Ints]]:
    """Each segment's notes, and for its places: their rows, and where their records' notes start and stop."""
    tasks = []
    for segment, base, places in records.by_segment(numbers):
        rows = places[numbers[places].argsort(kind="stable")]  # one record's places share links
        table, bounds, own = segment.table("notes"), segment.bounds["notes"], numbers[rows] - base
        table.verify(bounds[own], bounds[own + 1])
        tasks.append((NoteColumns.of(table), np.column_stack([rows, bounds[own], bounds[own + 1]])))
    return tasks


@kernel
def _find_notes(
    notes: NoteColumns, tasks: Ints, tick: Ints, pitch_class: Ints, found: Ints, pitch: Ints
) -> None:
    """Of the notes with an anchor's time and pitch class, take the one that stands out most."""
    for task in range(len(tasks)):
        row, start, stop = tasks[task, 0], tasks[task, 1], tasks[task, 2]
        time, best = notes.onset[start] + tick[row] * TICK, -1
        for note in range(start + np.searchsorted(notes.onset[start:stop], time - 1e-4), stop):
            if notes.onset[note] >= time + TICK + 1e-4:
                break
            merit = signed(velocity_of(notes, note)) + signed(notes.pitch[note]) + 20 * is_on_top(notes, note)
            if notes.pitch[note] % 12 == pitch_class[row] and merit > best:
                best, found[row], pitch[row] = merit, note - start, notes.pitch[note]


@kernel
def _align_all(beam: Beam, traits: Traits, notes: NoteColumns, tasks: Ints, found: Alignments) -> None:
    for task in range(len(tasks)):
        row, piece = tasks[task, 0], Piece(notes, tasks[task, 1], tasks[task, 2])
        seeds, path, nats = found.seeds, found.notes[row], 0.0
        for direction in range(1, -2, -2):
            seed: Any = beam.partials[seeds.slice[row] * beam.effort.width]
            seed["note"], seed["previous"], seed["score"] = piece.start + seeds.note[row], -1, 0.0
            seed["key"], seed["pace"] = seeds.key[row], seeds.pace[row]
            best, score = grow(beam, piece, seeds.slice[row], direction)
            _trace_back(beam, piece, best, path, found.note_nats[row])
            nats += score
        found.nats[row] = NEVER
        if _reseed(beam.slices, piece, path, seeds, row):
            nats -= beam.costs.tempo * math.log(seeds.pace[row] / beam.costs.usual_pace) ** 2
            found.nats[row] = nats - appraise(beam.slices, piece, path, seeds.pace[row], traits)


@inner_kernel
def _trace_back(
    beam: Beam, piece: Piece, slot: int, path: NDArray[np.int32], nats: NDArray[np.float32]
) -> None:
    """Give the slices between each two partials to the note of the earlier one."""
    partials, width = beam.partials, beam.effort.width
    while partials[slot]["previous"] >= 0:
        previous = signed(partials[slot]["previous"])
        earlier, later = min(slot, previous), max(slot, previous)
        for taken in range(earlier // width, later // width):
            path[taken] = partials[earlier]["note"] - piece.start
        nats[earlier // width] = partials[slot]["score"] - partials[previous]["score"]
        slot = previous


@inner_kernel
def _reseed(slices: Slices, piece: Piece, path: NDArray[np.int32], seeds: Seeds, row: int) -> bool:
    """Replace a seed by a better one. False if too little is matched to tell a pace."""
    first, last, weight, error = -1, -1, 0.0, 0.0
    for here in range(len(path)):
        if path[here] >= 0:
            first = here if first < 0 else first
            last = here if last < 0 or path[here] != path[last] else last
            off = piece.notes.pitch[piece.start + path[here]] - slices.pitch[here] - seeds.key[row]
            weight, error = weight + slices.weight[here], error + slices.weight[here] * min(max(off, -2), 2)
    if last == first:
        return False
    middle = (first + last) // 2
    while middle > first and path[middle - 1] == path[middle]:
        middle -= 1
    played = piece.notes.onset[piece.start + path[last]] - piece.notes.onset[piece.start + path[first]]
    seeds.note[row], seeds.slice[row] = path[middle], middle
    seeds.key[row] += error / weight
    seeds.pace[row] = (slices.onset[last] - slices.onset[first]) / played
    return True
