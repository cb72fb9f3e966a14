"""The music that the server's tests search."""

from corpus_tools.melody_text import pitch_to_name
from tests.music import accompaniment, moved, tune

MARKUP = "<img src=x onerror=alert(1)>"
ODD_ID = "odd/Étude #1 & 50%+.mid"
COPIES = 18
THEME = tune(100, 20)


def to_text(rows):
    return " ".join(f"{pitch_to_name(pitch)}:{2 * length:g}" for _, pitch, length in rows)


def song(seed):
    melody = tune(seed, 60)
    return melody, accompaniment(seed, melody[-1][0])


def rondo():
    """The theme three times, with other music between."""
    rows = []
    for part in (THEME, tune(101, 20), THEME, tune(102, 20), THEME):
        rows += moved(part, start=rows[-1][0] + rows[-1][2] if rows else 0)
    return rows


def medley():
    """Two stretches of long.mid in the other order, with other music between."""
    rows = []
    for part in (tune(80, 260)[150:230], tune(103, 40), tune(80, 260)[20:70]):
        rows += moved(part, start=(rows[-1][0] + rows[-1][2] if rows else 0) - part[0][0])
    return rows


#: Eight bars or so from the middle of p0.mid, a tone lower.
QUERY = to_text(moved(tune(0, 60)[20:32], -2))
