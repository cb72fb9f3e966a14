"""How true engravings are, and what they cost.

    python -m benchmarks.engraving scores --index DIR [--count 300]
    python -m benchmarks.engraving rhythms --index DIR QUERIES.jsonl ...
    python -m benchmarks.engraving catalogue --index DIR [--count 300]

scores: music21 reads back a passage of each score, and its key and spelling are guessed as for MIDI.
rhythms: the fitted rhythm of performed hits against that of their queries, whose qrels lie beside them.
catalogue: its CPU time beside that of discovery, which is timed on a sample of the pieces.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import music21
import numpy as np

from benchmarks.measuring import cpu_timed, print_table
from polyindex import Index, discover, engrave
from polyindex.engraving import keys
from polyindex.engraving.fitting import fit_lengths
from polyindex.evaluation.queries import read_queries
from polyindex.evaluation.trec import read_qrels

PASSAGE = 40  # notes


def sample(index, count):
    """Pieces of any file alike, so that a book of tunes counts as one."""
    files = {piece.id.partition("#")[0]: piece.id for piece in index.pieces() if piece.notes > 2 * PASSAGE}
    return [
        index.notes(name) for name in random.Random(0).sample(list(files.values()), min(count, len(files)))
    ]


def read_back(engraving):
    """The length of each note by its beat, pitch and staff position; and the bars' numbers."""
    score, first = music21.converter.parse(engraving.musicxml, format="musicxml"), engraving.sheet.bars[0]
    lengths, held = {}, {}
    for part in score.parts:
        for chord in part.flatten().notes:
            for note in chord.notes if chord.isChord else [chord]:
                beat, name = (
                    max(first.crotchet, 0) + chord.offset,
                    (note.pitch.midi, note.pitch.diatonicNoteNum + 31),
                )
                is_tied = note.tie and note.tie.type != "start"
                key = held[round(beat, 3), name] if is_tied else (round(beat, 2), *name)
                held[round(beat + chord.quarterLength, 3), name] = key
                lengths.setdefault(key, set()).add(round(beat + chord.quarterLength, 2))
    return lengths, [bar.number for bar in score.parts[0].getElementsByClass("Measure")]


def measure_scores(index, count):
    right, total, rng = Counter(), Counter(), random.Random(0)

    def tally(name, verdicts):
        right[name] += int(np.sum(verdicts))
        total[name] += np.size(verdicts)

    for notes in sample(index, count):
        if not notes.timeline.has_bars or not len(notes.timeline.keys):
            continue
        shown = np.arange(PASSAGE) + rng.randrange(len(notes) - PASSAGE)
        engraving = engrave(notes, indices=shown.tolist())
        ends, numbers = read_back(engraving)
        own, last = notes.take(shown), max(max(each) for each in ends.values())
        for beat, pitch, step, length in zip(
            own.beat, own.pitch, own.morphetic, own.beat_duration, strict=True
        ):
            near = [
                each for (at, *name), each in ends.items() if abs(at - beat) < 0.011 and name == [pitch, step]
            ]
            tally("notes read back with their beat, pitch and spelling", bool(near))
            tally(
                "and their length",
                any(abs(at - min(beat + length, last)) < 0.02 for at in set().union(*near)),
            )
        tally(
            "passages whose first and last bars keep their numbers",
            [numbers[0], numbers[-1]] == own.bar[[0, -1]].tolist(),
        )
        fifths = engraving.sheet.bars[0].fifths
        bare = replace(
            notes, morphetic=0 * notes.morphetic, timeline=replace(notes.timeline, keys=np.empty((0, 3)))
        )
        tally(
            "signatures guessed, up to enharmonics", (keys.signatures(bare, shown, [0])[0] - fifths) % 12 == 0
        )
        tally(
            "notes spelt, given the signature",
            keys.spell(bare, shown, np.full(PASSAGE, fifths)) == own.morphetic,
        )
    rows = [[name, f"{right[name] / number:.3f}", f"{number:,}"] for name, number in total.items()]
    print_table("Scores", ["measure", "share", "of"], rows)


def measure_rhythms(index, paths):
    verdicts = []
    for path in paths:
        relevant = read_qrels(path.with_suffix(".qrels"))
        for name, query in read_queries(path).items():
            hits = index.search(query, top=3)
            for hit in hits:
                gaps = np.diff([note.onset for note in hit.notes])
                if (
                    hit.id in relevant[name]
                    and hit.bar is None
                    and not hit.missed + hit.altered
                    and gaps.all()
                ):
                    fitted, true = fit_lengths(gaps), np.diff(hits.melody.notes.onset)
                    verdicts.append(None if fitted is None else np.ptp(np.log(fitted / true)) < 0.05)
    fitted = [verdict for verdict in verdicts if verdict is not None]
    row = [len(verdicts), f"{len(fitted) / len(verdicts):.2f}", f"{np.mean(fitted):.2f}"]
    print_table(
        "Performed lines", ["hits", "with stems", "of those, with every length as in the score"], [row]
    )


def measure_catalogue(index, count):
    names = random.Random(0).sample([piece.id for piece in index.pieces()], min(count, len(index)))
    discover(index.notes(names[0]))
    index.catalogue(where=f'id:"{names[0]}"', jobs=1)
    discovery = sum(cpu_timed(discover, index.notes(name))[1] for name in names) * len(index) / len(names)
    catalogue, seconds = cpu_timed(index.catalogue, jobs=1)
    (page, _), writing = cpu_timed(lambda: (catalogue.to_html(), catalogue.to_csv()))
    row = [f"{discovery:.0f}", f"{seconds + writing:.0f}", f"{len(page.encode()) / 1e6:.0f}"]
    print_table(catalogue.summary, ["discovery, CPU s", "catalogue, CPU s", "page, MB"], [row])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("scores", "rhythms", "catalogue"))
    parser.add_argument("queries", nargs="*", type=Path)
    parser.add_argument("--index", type=Path, required=True)
    parser.add_argument("--count", type=int, default=300, help="pieces in the sample")
    options = parser.parse_intermixed_args()
    index = Index.open(options.index)
    if options.measure == "rhythms":
        measure_rhythms(index, options.queries)
    else:
        (measure_scores if options.measure == "scores" else measure_catalogue)(index, options.count)


if __name__ == "__main__":
    main()
