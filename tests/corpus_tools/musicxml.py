"""Writing small MusicXML scores, and reading them back."""

import io
import zipfile

from corpus_tools.reading import parse_notes

ALTERS = {"": 0, "#": 1, "b": -1}


def note(name, length=1, extra=""):
    """Such as ``F#4``; ``r`` is a rest, and a leading ``+`` joins the chord."""
    chord, name = "<chord/>" * name.startswith("+"), name.lstrip("+")
    alter = f"<alter>{ALTERS[name[1:-1]]}</alter>" if name[1:-1] else ""
    pitch = (
        "<rest/>"
        if name == "r"
        else f"<pitch><step>{name[0]}</step>{alter}<octave>{name[-1]}</octave></pitch>"
    )
    return f"<note>{chord}{pitch}<duration>{length}</duration>{extra}</note>"


def back(length, tag="backup"):
    return f"<{tag}><duration>{length}</duration></{tag}>"


def attributes(metre="4/4", divisions=1, extra=""):
    time = "<time><beats>{}</beats><beat-type>{}</beat-type></time>".format(*metre.split("/"))
    return f"<attributes><divisions>{divisions}</divisions>{time}{extra}</attributes>"


def score(*parts, head="", listing=""):
    """Each part is a list of bars, or a dict of them by the measure's attributes."""
    body = ""
    for place, bars in enumerate(parts):
        bars = bars if isinstance(bars, dict) else {f'"{n}"': bar for n, bar in enumerate(bars, 1)}
        measures = "".join(f"<measure number={label}>{bar}</measure>" for label, bar in bars.items())
        body += f'<part id="P{place}">{measures}</part>'
    return f"<score-partwise>{head}<part-list>{listing}</part-list>{body}</score-partwise>"


def read(text):
    return parse_notes(text if isinstance(text, bytes) else text.encode(), "a.musicxml")


def points(*parts, **options):
    notes = read(score(*parts, **options))
    assert not notes.warnings
    return list(zip(notes.beat.round(3).tolist(), notes.pitch.tolist(), strict=True))


START, STOP, FOUR = '<tie type="start"/>', '<tie type="stop"/>', attributes()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def credit(words, kind="", size=24):
    kind = kind and f"<credit-type>{kind}</credit-type>"
    place = f'font-size="{size}" justify="center" valign="top"'
    return f"<credit>{kind}<credit-words {place}>{words}</credit-words></credit>"
