"""The demo's music: real pieces from music21's corpus, with several settings of each of six hymn tunes."""

import shutil
from importlib.util import find_spec
from pathlib import Path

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
#: What each search shows, the query, and its options.
SEARCHES: tuple[tuple[str, str, dict[str, str]], ...] = (
    ("A hymn tune, by note names alone. Bach set it in several keys", "E A G F E D E B C C B A", {}),
    (
        "'La donna è mobile', in another key and with a wrong note",
        "E5:2 E5:2 E5:2 G5:1.5 F5:0.5 D5:4 D5:2 D5:2 D#5:2 F5:1.5 E5:0.5 C5:4",
        {},
    ),
    (
        "Mozart's sonata K. 545, by the nested phrase query of Doraisamy and Rüger",
        "A5:4 G5:2 C6:2 G5:2 F5:1 E5:0.5 F5:0.5 E5:2",
        {"method": "nested"},
    ),
)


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
