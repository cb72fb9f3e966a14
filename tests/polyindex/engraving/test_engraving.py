import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import music21
import numpy as np
import pytest
from lxml import etree

import polyindex
from corpus_tools.notes import Notes, Timeline
from corpus_tools.reading import parse_notes
from polyindex.engraving.engravings import engrave_passage
from polyindex.engraving.incipits import engrave_incipit, opening_line
from polyindex.engraving.limits import Limits
from polyindex.engraving.marks import Marks
from tests.music import line, moved, notes_of, tune, write_midi
from tests.polyindex.indexing.building import command
from tests.polyindex.web.collection import MARKUP, THEME, rondo, to_text

SYMBOLS = {"whole": "1", "half": "2", "quarter": "4", "eighth": "8", "16th": "16", "32nd": "32"}
UNBARRED = Timeline(metres=np.empty((0, 4)))
DUET = """X:1
M:3/4
L:1/8
K:Eb
V:1 name=Flute
B2|e3 f (3g^fg|_d4- d_c|[K:A][M:6/8] (5:4:5a/b/a/^^f/g/ e ^B3|[M:2/4] (3c2d2e2|A4|]
V:2 name=Cello
z2|E,2 [G,B,]4-|[G,B,]2 z2 F,2|[K:A][M:6/8] A,,3 E,2 z|[M:2/4] z E,2 E,|A,,4|]
"""


def abc(text):
    return parse_notes(text.encode(), "tune.abc")


def tree(engraving):
    return etree.fromstring(engraving.musicxml.encode())


def symbols(engraving):
    """Such as ``4. 8~ | r2 3:8``, for the printed symbols of the first part."""

    def word(note):
        shape = SYMBOLS[note.findtext("type", "whole")] + "." * len(note.findall("dot"))
        tuplet = note.findtext("time-modification/actual-notes")
        is_tied, is_rest = note.xpath("tie[@type='start']"), note.xpath("rest")
        return f"{tuplet}:" * bool(tuplet) + "r" * bool(is_rest) + shape + "~" * bool(is_tied)

    printed = "note[not(chord) and not(@print-object)]"
    bars = [" ".join(map(word, bar.xpath(printed))) for bar in tree(engraving).find("part")]
    return (" " if engraving.sheet.bars[0].number is None else " | ").join(bars)


def names(engraving):
    signs = {"-2": "bb", "-1": "b", "0": "", "1": "#", "2": "##"}
    return " ".join(
        at.findtext("step") + signs[at.findtext("alter", "0")] for at in tree(engraving).iter("pitch")
    )


def read_back(engraving):
    """What music21 makes of the MusicXML: the score, and rows of beat, name and length."""
    score = music21.converter.parse(engraving.musicxml, format="musicxml")
    rows = [
        (Fraction(note.offset), pitch.midi, pitch.diatonicNoteNum + 31, Fraction(note.quarterLength))
        for part in score.parts
        for note in part.stripTies().flatten().notes
        for pitch in note.pitches
    ]
    return score, sorted(rows)


def test_a_score_reads_back_as_it_was_written():
    notes = abc(DUET)
    score, rows = read_back(polyindex.engrave(notes))
    beats, lengths = (
        [Fraction(at).limit_denominator(100) for at in row] for row in (notes.beat, notes.beat_duration)
    )
    assert rows == sorted(zip(beats, notes.pitch.tolist(), notes.morphetic.tolist(), lengths, strict=True))
    flute = score.parts[0].flatten()
    assert [part.partName for part in score.parts] == ["Flute", "Cello"]
    assert [key.sharps for key in flute.getElementsByClass("KeySignature")] == [-3, 3]
    assert [time.ratioString for time in flute.getElementsByClass("TimeSignature")] == ["3/4", "6/8", "2/4"]
    assert [bar.number for bar in score.parts[0].getElementsByClass("Measure")] == [0, 1, 2, 3, 4, 5]


def test_a_passage_keeps_its_bar_numbers_and_signatures():
    notes = abc(DUET)
    engraving = polyindex.engrave(notes, indices=np.flatnonzero(notes.bar == 4)[:2].tolist())
    assert engraving.label == "bar 4"
    assert [tree(engraving).findtext(f".//{name}") for name in ("fifths", "beats")] == ["3", "2"]
    assert ">4<" in engraving.svg()


@pytest.mark.parametrize(
    ("metre", "music", "expected"),
    [
        ("4/4", "C2 D4 E2|C D2 E F3 G", "4 2 4 | 8 4 8 4. 8"),
        ("4/4", "C3 D2 E3|z3 C z4", "4. 8~ 8 4. | r4 r8 8 r2"),
        ("3/4", "C3 D E2|C z z4", "4. 8 4 | 8 r8 r4 r4"),
        ("6/8", "C2 D2 E2|C6|z3 C3", "4 8~ 8 4 | 2. | r4. 4."),
        ("2/4", "(3CDE (3C/D/E/ F|(3C2D2E2", "3:8 3:8 3:8 3:16 3:16 3:16 8 | 3:4 3:4 3:4"),
        ("2/4", "C2 D2-|D E3", "4 4~ | 8 4."),
    ],
)
def test_values_show_the_beat(metre, music, expected):
    assert symbols(polyindex.engrave(abc(f"X:1\nM:{metre}\nL:1/8\nK:C\n{music}|]\n"))) == expected


def test_a_score_says_when_a_rhythm_is_rounded():
    assert polyindex.engrave(abc(DUET)).remarks == []
    onsets = np.arange(12) / 22
    assert "rounded" in polyindex.engrave(Notes.of(onsets, [60] * 12, 1 / 22, morphetic=60)).remarks[0]


def test_accidentals_hold_for_a_bar_and_are_cancelled_in_the_next():
    engraving = polyindex.engrave(abc("X:1\nM:4/4\nL:1/4\nK:G\nF =F F ^C|C F ^C G|]\n"))
    printed = [note.findtext("accidental") for note in tree(engraving).iter("note")]
    assert printed == [None, "natural", None, "sharp", "natural", "sharp", "sharp", None]


@pytest.mark.parametrize("lag", [0, 0.02, -0.03, 0.19])
def test_played_in_notes_get_plain_values(lag):
    rng, beats = random.Random(1), np.cumsum([4, *[1, 0.5, 0.5, 1.5, 0.5, 2, 2] * 3])
    rows = [(at / 2 + lag + rng.uniform(-0.01, 0.01), 72, 0.42 * (to - at)) for at, to in pairwise(beats)]
    engraving = polyindex.engrave(notes_of(rows))
    assert symbols(engraving) == " | ".join(["4 8 8 4. 8 | 2 2"] * 3)
    assert any("across the barline" in remark for remark in engraving.remarks) == (rows[0][0] < 2)


@pytest.mark.parametrize(
    ("pitches", "fifths", "expected"),
    [
        ([63, 65, 67, 68, 70, 69, 70, 72, 74, 75, 70, 67, 63], -3, "Eb F G Ab Bb A Bb C D Eb Bb G Eb"),
        ([66, 68, 69, 71, 73, 74, 73, 69, 66, 65, 66, 61, 66], 3, "F# G# A B C# D C# A F# E# F# C# F#"),
    ],
)
def test_a_midi_file_gets_a_key_even_if_it_claims_c_major(pitches, fifths, expected):
    engraving = polyindex.engrave(notes_of(line(pitches), timeline=Timeline(keys=np.zeros((1, 3)))))
    assert (engraving.sheet.bars[0].fifths, names(engraving)) == (fifths, expected)


def test_octaves_and_fifths_are_spelt_as_such():
    roots = [40, 43, 45, 46, 46, 47, 40, 43, 46, 45, 40]
    rows = [row for above in (0, 7, 12) for row in line([root + above for root in roots])]
    for chord in polyindex.engrave(notes_of(rows)).sheet.chords():
        assert [head.step - chord.heads[0].step for head in chord.heads] == [0, 4, 7]


def test_a_midi_file_keeps_a_signature_that_fits():
    notes = notes_of(line([67, 69, 71, 72, 74, 67]), timeline=Timeline(keys=np.array([[0, 2, 0.0]])))
    assert polyindex.engrave(notes).sheet.bars[0].fifths == 2


def test_a_performance_shows_its_matched_line_without_bars():
    gaps = np.array([0.6, 0.31, 0.29, 0.62, 0.58, 1.2])
    melody = [(onset, 72 + place, 0.3) for place, onset in enumerate([0, *gaps.cumsum()])]
    notes = notes_of([*melody, *line([48] * 8, 0.47, 0.1)], timeline=UNBARRED)
    engraving = polyindex.engrave(notes, indices=np.flatnonzero(notes.pitch > 60).tolist())
    assert symbols(engraving) == "4 8 8 4 4 2 8"
    assert not tree(engraving).xpath("//beats | //measure[not(@implicit)]")
    assert "meterSig" not in engraving.svg()
    assert "mNum" not in engraving.svg(200)


def test_a_free_rhythm_gets_no_stems():
    onsets = np.cumsum([0, 0.3, 0.44, 0.2, 0.75, 0.37, 0.52, 0.27])
    engraving = polyindex.engrave(Notes.of(onsets, np.arange(60, 68), 0.2, timeline=UNBARRED))
    assert set(tree(engraving).xpath("//stem/text()")) == {"none"}
    assert "no stems" in engraving.remarks[0]


def test_a_query_is_written_as_it_was_typed():
    engraving = polyindex.engrave("Gb4:0.75 F#4:0.25 r:1 B#4:0.33 Cb5:0.33 D5:0.33 E5:3")
    assert (symbols(engraving), names(engraving)) == ("8. 16 r4 3:8 3:8 3:8 2.", "Gb F# B# Cb D E")
    assert set(tree(polyindex.engrave("C D E")).xpath("//stem/text()")) == {"none"}


def test_a_length_that_no_note_has_gives_no_stems():
    assert "no stems" in polyindex.engrave("C4:100000 D4:1").remarks[0]


def test_mistakes_are_named():
    with pytest.raises(polyindex.InputError, match="start must be a number of seconds"):
        polyindex.engrave(tune(1), start="0:10")
    with pytest.raises(polyindex.InputError, match="numbered from 0 to 23"):
        polyindex.engrave(tune(1), indices=[0.5])
    with pytest.raises(polyindex.InputError, match="width must be"):
        polyindex.engrave(tune(1)).svg(-5)


def test_wrong_and_missed_notes_are_named():
    marks = Marks([0, 1, 2], altered=[(0.5, 63, 0.5)], missed=[(1.25, 66, 0.25)])
    written = tree(engrave_passage(notes_of(line([60, 62, 64, 65, 67, 72])), marks))
    assert written.xpath("//words/text()") == ["not E♭", "no F♯"]
    assert written.xpath("//note/@color") == ["#2F7DE1", "#E0524A", "#2F7DE1"]


def test_a_natural_against_the_key_is_named_so():
    a_major = notes_of(line([69, 73, 76, 68, 66, 64, 62, 71, 69] * 4))
    marks = Marks([0, 1, 2], altered=[(0.5, 72, 0.5), (1, 74, 0.5)])
    assert tree(engrave_passage(a_major, marks)).xpath("//words/text()") == ["not C♮", "not D"]


@pytest.mark.parametrize("name", ['a id="', 'b id="c" d', 'id="E0A4-x"', "<style>&amp;"])
def test_a_parts_name_stays_text_in_the_drawing(name, tmp_path):
    path = write_midi(tmp_path / "a.mid", line([72] * 4), line([48] * 4), names=[name, "Bass"])
    assert etree.fromstring(polyindex.engrave(path).svg()).xpath("//*/text()") == [name, "Bass"]


def test_what_is_left_out_is_said():
    rows = [row for part in range(6) for row in moved(tune(part, 80), -5 * part)]
    notes = notes_of(rows, track=np.repeat(np.arange(6), 80))
    engraving = engrave_passage(notes, Marks(np.flatnonzero(notes.track == 3).tolist()), limits=Limits(2, 3))
    assert engraving.remarks == ["Only the first 3 bars are shown.", "4 more parts are not shown."]
    assert engraving.sheet.is_cut
    shown = {
        head.number
        for part in engraving.sheet.parts
        for chord in part.staves[0].voices[0]
        for head in chord.heads
    }
    assert set(notes.track[list(shown)]) == {3, 5}


def test_an_incipit_is_the_opening_of_the_top_line():
    notes = notes_of([*line(range(60, 100)), *line([40] * 40)])
    incipit = engrave_incipit(notes, opening_line(notes, range(80)))
    assert [pitch for _, pitch, _, _ in read_back(incipit)[1]] == list(range(60, 72))


@pytest.mark.parametrize("seed", range(40))
def test_any_notes_fill_their_bars_and_are_all_shown(seed):
    rng = np.random.default_rng(seed)
    metres = [[0, 1, rng.integers(1, 13), 2 ** rng.integers(1, 5)], [rng.uniform(2, 6), 9, 3, 8]]
    timeline = Timeline(metres=np.array(metres, float)) if seed % 4 else UNBARRED
    grid, pitches = rng.choice([6, 8, 10, 14, 24, 1000]), rng.permutation(128)[:40]
    notes = Notes.of(
        rng.integers(0, 5 * grid, 40) / grid, pitches, rng.integers(0, grid, 40) / grid, timeline=timeline
    )
    notes = replace(notes, morphetic=(notes.pitch.astype(int) * 7 // 12 + 25).astype(np.uint8) * (seed % 2))
    engraving = polyindex.engrave(notes)
    for bar, measure in zip(engraving.sheet.bars, tree(engraving).find("part"), strict=True):
        filled = sum(map(int, measure.xpath("note[not(chord)]/duration/text()")))
        assert filled == (bar.end - bar.start) * (1 + len(measure.findall("backup")))
    drawn = etree.fromstring(engraving.svg()).xpath("//@data-index")
    assert set(map(int, drawn)) == set(range(40))


def test_threads_can_share_the_engraver():
    engravings = [polyindex.engrave(to_text(tune(seed, 8))) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda each: each.svg(), engravings)) == [each.svg() for each in engravings]


def test_export_needs_only_the_index(tmp_path):
    source = write_midi(tmp_path / "music/a.mid", rondo(), line([40] * 20), title=MARKUP, names=[MARKUP, "b"])
    polyindex.Index.create(tmp_path / "ix").add(source.parent, jobs=1)
    source.unlink()
    where = ("--index", tmp_path / "ix", "--export", tmp_path / "out")
    assert (
        command("search", to_text(THEME), *where, "--export-as", "SVG", "--export-as", "musicxml").exit_code
        == 0
    )
    assert command("patterns", "show", "a.mid#p1", *where, "--export-as", "svg").exit_code == 0
    assert command("patterns", "show", "a.mid#p1", *where[:3], tmp_path / "out/theme.musicxml").exit_code == 0
    written = {path.name: etree.parse(path) for path in (tmp_path / "out").iterdir()}
    assert set(written) == {"01-a.svg", "01-a.musicxml", "a-p1.svg", "theme.musicxml"}
    assert written["01-a.musicxml"].findtext("movement-title") == MARKUP
    assert len(written["01-a.musicxml"].xpath("//note[@color and not(tie[@type='stop'])]")) == len(THEME)
    with pytest.raises(polyindex.InputError, match="choose from midi, svg, musicxml"):
        command("search", to_text(THEME), *where, "--export-as", "pdf")
