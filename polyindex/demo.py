"""The demo's music: real pieces from music21's corpus, with several settings of each of six hymn tunes."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from corpus_tools.melody import read_melody
from polyindex.errors import PolyindexError
from polyindex.evaluation.trec import Qrels
from polyindex.extras import require

#: Bach's chorales by tune and BWV number. The settings of a tune differ in key, harmony and ornament.
_CHORALES = {
    "o-haupt": ("153.5", "244.15", "244.44", "244.54", "244.62", "248.5", "270", "271"),
    "ein-feste-burg": ("80.8", "302", "303"),
    "christ-lag": ("4.8", "277", "278", "279"),
    "jesu-meine-freude": ("64.8", "81.7", "87.7", "227.7", "227.11", "358"),
    "o-welt": ("13.6", "44.7", "244.10", "245.11", "392"),
    "wie-schoen": ("1.6", "172.6", "436"),
}
#: Ids in the demo, and paths in the corpus.
PIECES = {
    **{f"bach/{tune}/bwv{n}.mxl": f"bach/bwv{n}.mxl" for tune, numbers in _CHORALES.items() for n in numbers},
    "bach/prelude-bwv846.mxl": "bach/bwv846.mxl",
    "bach/wachet-auf-bwv140.7.mxl": "bach/bwv140.7.mxl",
    "chopin/mazurka-op6-2.krn": "chopin/mazurka06-2.krn",
    "corelli/sonata-op3-1.xml": "corelli/opus3no1/1grave.xml",
    "foster/jeanie.mxl": "leadSheet/fosterBrownHair.mxl",
    "handel/lascia-chio-pianga.mxl": "handel/rinaldo/Lascia_chio_pianga.mxl",
    "haydn/quartet-op1-1-minuet.mxl": "haydn/opus1no1/movement2.mxl",
    "joplin/maple-leaf-rag.mxl": "joplin/maple_leaf_rag.mxl",
    "liliuokalani/aloha-oe.mxl": "liliuokalani/aloha_oe.mxl",
    "mozart/quartet-k80-minuet.mxl": "mozart/k80/movement3.mxl",
    "mozart/sonata-k545.mxl": "mozart/k545/movement1_exposition.mxl",
    "schumann-clara/polonaise-op1-2.mxl": "schumann_clara/polonaise_op1n2.mxl",
    "schumann-robert/dichterliebe-2.mxl": "schumann_robert/opus48no2.mxl",
    "verdi/la-donna-e-mobile.mxl": "verdi/laDonnaEMobile.mxl",
}
HUMMING = "humming.csv"
#: What each command shows, and its arguments.
COMMANDS: tuple[tuple[str, tuple[str, ...]], ...] = (
    ("A hymn tune, by note names alone. Bach set it in several keys", ("search", "E A G F E D E B C C B A")),
    (
        "'La donna è mobile', in another key and with a wrong note",
        ("search", "E5:2 E5:2 E5:2 G5:1.5 F5:0.5 D5:4 D5:2 D5:2 D#5:2 F5:1.5 E5:0.5 C5:4"),
    ),
    (
        "'A mighty fortress', in solfège",
        ("search", "do do do sol la ti do ti la sol", "--notation", "solfege"),
    ),
    (
        "'Jesu, meine Freude', from the pitch of made-up humming that slides and goes flat",
        ("search", HUMMING),
    ),
    (
        "The start of a chorale, as chords",
        ("search", "[A3 C4 E4]:1 [F3 A3 C4 A4] [E3 C4 E4 G4] [D3 A3 D4 F4] [C3 G3 C4 E4] [F#2 A3 C4 D4]"),
    ),
    (
        "Mozart's sonata K. 545, by the nested phrase query of Doraisamy and Rüger",
        ("search", "A5:4 G5:2 C6:2 G5:2 F5:1 E5:0.5 F5:0.5 E5:2", "--method", "nested"),
    ),
    ("Every exact occurrence of a falling chromatic fourth", ("find", "A4 G#4 G4 F#4 F4 E4")),
)
_HUMMED = "E4:1 E4 D4 C4 B3:2 A3 E4:1 F#4 G4 E4 A4:2 G#4 A4:1 C5 B4:2 A4:3"


def write_humming(path: Path) -> None:
    """Write a pitch track as a tracker would: a tune with slides, vibrato, breaks and a sinking pitch."""
    notes, time = read_melody(_HUMMED).notes, np.arange(0, 13, 0.02)
    beats = time / time[-1] * notes.end[-1]
    note = notes.onset.searchsorted(beats, "right") - 1
    since = beats - notes.onset[note]
    pitch = notes.pitch[note] - np.exp(-8 * since) + 0.2 * np.sin(35 * time) - 0.05 * time
    hertz = 440 * 2 ** ((pitch - 69) / 12) * (notes.end[note] - beats > 0.1)
    np.savetxt(path, np.column_stack([time, hertz]), "%.2f", ",", header="time,frequency", comments="")


def copy_pieces(folder: Path) -> None:
    """Copy the demo's scores into `folder`."""
    require("scores", "music21")
    music21 = find_spec("music21")  # importing it takes seconds
    corpus = Path(str(music21 and music21.origin)).parent / "corpus"
    present = {name: corpus / path for name, path in PIECES.items() if (corpus / path).is_file()}
    if not present:
        raise PolyindexError("this copy of music21 has no corpus: run pip install --force-reinstall music21")
    for name, path in present.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)


def with_other_settings(qrels: Qrels, pieces: list[str]) -> Qrels:
    """The qrels, with every setting of a relevant chorale's tune relevant too."""

    def work(piece: str) -> str:
        folder = piece.rpartition("/")[0]
        return folder if folder.removeprefix("bach/") in _CHORALES else piece

    return {
        query: {piece: 1 for piece in pieces if work(piece) in map(work, sources)}
        for query, sources in qrels.items()
    }
