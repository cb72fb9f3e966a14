"""Other libraries' objects give the notes that their files give."""

import io
from collections import namedtuple

import mido
import music21
import numpy as np
import pandas as pd
import partitura
import pretty_midi
import pytest
import symusic

from corpus_tools.errors import ReadError, WrongTypeError
from corpus_tools.melody import melody_to_text, read_melody
from corpus_tools.reading import read_notes, to_notes
from tests.corpus_tools.written import names

ROWS = [(0.0, 60, 0.5), (0.5, 63, 0.25), (1.0, 67, 1.0)]
ONSET, PITCH, DURATION = map(list, zip(*ROWS, strict=True))


def note(step, length, extra="", alter=0):
    pitch = f"<pitch><step>{step}</step><alter>{alter}</alter><octave>4</octave></pitch>"
    return f"<note>{pitch}<duration>{length}</duration>{extra}</note>"


def tie(kind):
    return f'<tie type="{kind}"/><notations><tied type="{kind}"/></notations>'


def part(name, fifths, attributes, *bars):
    opening = (
        f"<attributes><divisions>2</divisions><key><fifths>{fifths}</fifths></key>"
        f"<time><beats>6</beats><beat-type>8</beat-type></time>{attributes}</attributes>"
    )
    measures = (f'<measure number="{n}">{opening * (not n)}{bar}</measure>' for n, bar in enumerate(bars))
    return f'<part id="{name}">{"".join(measures)}</part>'


GRACE = "<note><grace/><pitch><step>B</step><octave>4</octave></pitch><type>eighth</type></note>"
DRUM = "<note><unpitched><display-step>E</display-step><display-octave>4</display-octave></unpitched>"
CHORD_SYMBOL = "<harmony><root><root-step>C</root-step></root><kind>major</kind></harmony>"
SCORE = (
    '<?xml version="1.0"?><score-partwise><work><work-title>Duet</work-title></work>'
    '<identification><creator type="composer">Anon.</creator></identification><part-list>'
    + "".join(f'<score-part id="{n}"><part-name>{n}</part-name></score-part>' for n in ("Cl", "Fl", "Dr"))
    + "</part-list>"
    + part(
        "Cl",
        1,
        "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose>",
        '<sound tempo="90"/>' + note("D", 1),
        note("F", 3) + GRACE + note("E", 3, tie("start")),
        '<sound tempo="60"/>' + note("E", 2, tie("stop")) + note("G", 4),
    )
    + part("Fl", -1, "", note("A", 1), CHORD_SYMBOL + note("B", 6, alter=-1), note("A", 6))
    + part("Dr", 0, "", *(f"{DRUM}<duration>{length}</duration></note>" for length in (1, 6, 6)))
    + "</score-partwise>"
)


@pytest.fixture
def score_file(tmp_path):
    (tmp_path / "duet.musicxml").write_text(SCORE)
    return str(tmp_path / "duet.musicxml")


@pytest.fixture
def midi_file(tmp_path):
    """With two tempos, a pedal and drums."""
    midi = mido.MidiFile(ticks_per_beat=96)
    tempos = [mido.MetaMessage("set_tempo", tempo=t, time=at) for t, at in ((750_000, 0), (400_000, 192))]
    midi.tracks.append(mido.MidiTrack(tempos))
    for channel, pitches in ((0, (60, 64, 67, 72, 71)), (9, (36, 38))):
        track = mido.MidiTrack([mido.Message("control_change", channel=channel, control=64, value=127)])
        for pitch in pitches:
            track.append(mido.Message("note_on", channel=channel, note=pitch, velocity=pitch))
            track.append(mido.Message("note_off", channel=channel, note=pitch, time=96))
        midi.tracks.append(track)
    midi.save(tmp_path / "band.mid")
    return tmp_path / "band.mid"


def rows(notes):
    return np.column_stack((notes.onset, notes.pitch, notes.duration))


def parse(path):
    return music21.converter.parse(path, forceSource=True, storePickle=False)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("load", [parse, partitura.load_musicxml], ids=["m21", "pt"])
def test_a_score_is_read_as_its_file_is(score_file, load):
    expected, notes = read_notes(score_file), to_notes(load(score_file))
    assert names(notes, timed=True) == "0:C4 0:A4 1/2:Eb4 1/2:Bb4 2:D4 7/2:A4 9/2:F4"
    np.testing.assert_allclose(rows(notes), rows(expected), atol=1e-5)
    assert (notes.title, notes.composer, notes.track_names) == ("Duet", "Anon.", ("Cl", "Fl", "Dr"))
    assert (notes.bar.tolist(), notes.track.tolist()) == (expected.bar.tolist(), expected.track.tolist())
    assert notes.timeline.keys.tolist() == expected.timeline.keys.tolist() == [[0, -1, 0]]


def test_parts_and_selections_of_music21_sound_as_in_the_score(score_file):
    score = parse(score_file)
    clarinet = score.parts[0]
    for selection in (clarinet, clarinet.flatten(), clarinet.recurse().notes, clarinet.toSoundingPitch()):
        assert names(to_notes(selection), timed=True) == "0:C4 1/2:Eb4 2:D4 9/2:F4"
    assert names(to_notes(clarinet.measure(1))) == names(to_notes(clarinet.measures(1, 1))) == "Eb4 D4"
    assert names(to_notes(score.flatten())) == names(to_notes(score))
    assert names(to_notes(list(clarinet.recurse().notes))) == "C4 Eb4 D4 F4"
    assert [n.name for n in clarinet.recurse().notes] == list("DFBEEG")


def test_music21_notes_outside_a_stream_follow_one_another():
    elements = [music21.note.Note("E-4"), music21.note.Rest(), music21.chord.Chord("C4 G4", quarterLength=2)]
    assert names(to_notes(elements), timed=True) == "0:Eb4 2:C4 2:G4"
    assert not to_notes(music21.stream.Stream([music21.note.Note(61)])).morphetic.any()


def test_the_scores_of_an_opus_follow_one_another():
    book = music21.converter.parse("X:1\nL:1/4\nK:C\nCDEF|\n\nX:2\nL:1/4\nK:C\nGABc|\n", format="abc")
    assert to_notes(book).beat.tolist() == list(range(8))


MIDI_SOURCES = {
    "bytes": lambda path: path.read_bytes(),
    "buffer": lambda path: io.BytesIO(path.read_bytes()),
    "ticks": symusic.Score,
    "crotchets": lambda path: symusic.Score(path, ttype="quarter"),
    "seconds": lambda path: symusic.Score(path, ttype="second"),
    "track": lambda path: symusic.Score(path, ttype="second").tracks[0],
    "tracks": lambda path: symusic.Score(path, ttype="second").tracks,
    "notes": lambda path: symusic.Score(path, ttype="second").tracks[0].notes,
    "columns": lambda path: symusic.Score(path, ttype="second").tracks[0].notes.numpy(),
    "instrument": lambda path: pretty_midi.PrettyMIDI(str(path)).instruments[0],
    "performance": partitura.load_performance_midi,
    "note array": lambda path: partitura.load_performance_midi(path).note_array(),
    "our table": lambda path: pd.DataFrame(read_notes(path)),
    "our dict": lambda path: read_notes(path).to_dict(),
    "our rows": lambda path: list(read_notes(path)),
}


@pytest.mark.parametrize("kind", MIDI_SOURCES)
def test_midi_is_read_as_its_file_is(midi_file, kind):
    notes = to_notes(MIDI_SOURCES[kind](midi_file))
    np.testing.assert_allclose(notes.onset, [0, 0.75, 1.5, 1.9, 2.3], atol=1e-5)
    known = slice(2 if kind == "note array" else 3)  # in which the pedal lengthens the notes
    np.testing.assert_allclose(rows(notes)[:, known], rows(read_notes(midi_file))[:, known], atol=1e-5)
    assert notes.velocity.tolist() == notes.pitch.tolist()


def test_an_open_file_is_read_by_its_name(score_file):
    with open(score_file, "rb") as file:
        assert to_notes(file).title == "Duet"


def test_ticks_without_a_tempo_are_refused(midi_file):
    track = symusic.Score(midi_file).tracks[0]
    for source in (track, track.notes, track.notes.numpy()):
        with pytest.raises(ReadError, match="tick"):
            to_notes(source)


@pytest.mark.filterwarnings("ignore")
def test_a_score_s_note_array_counts_crotchets(score_file):
    notes = to_notes(partitura.load_musicxml(score_file)[0].note_array())
    assert (notes.beat.tolist(), notes.beat_duration.tolist()) == ([0, 0.5, 2, 4.5], [0.5, 1.5, 2.5, 2])


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(ROWS),
        pd.DataFrame({"Pitch": PITCH, "duration": DURATION, "Onset": ONSET}).iloc[::-1],
        pd.DataFrame({"pitch": PITCH, "duration": DURATION, "onset": ONSET}).set_index("onset"),
        pd.DataFrame({"note": ["C4", "Eb4", "G4"], "start": ONSET, "end": [0.5, 0.75, 2]}),
        pd.DataFrame({"midi": PITCH, "onset": pd.to_timedelta(ONSET, "s"), "offset": [0.5, 0.75, 2]}),
        pd.DataFrame({"midi": PITCH, "offset": [0, 1, 2], "quarterLength": [1, 0.5, 2]}),
        {"pitch": [*PITCH, 36], "onset": [*ONSET, 0], "dur": [*DURATION, 1], "is_drum": [0, 0, 0, 1]},
        np.array([(p, d, t) for t, p, d in ROWS], [("pitch", "i1"), ("duration", "f4"), ("onset", "f4")]),
        [{"pitch": p, "duration": d, "onset": t} for t, p, d in ROWS],
        [namedtuple("Played", "pitch duration onset")(p, d, t) for t, p, d in ROWS],
    ],
)
def test_columns_are_known_by_their_names(table):
    assert rows(to_notes(table)).tolist() == list(map(list, ROWS))


def test_a_table_may_name_its_tracks_or_give_only_lengths():
    notes = to_notes({"pitch": PITCH, "onset": ONSET, "part": ["alto", "bass", "alto"]})
    assert (notes.track.tolist(), notes.track_names) == ([0, 1, 0], ("alto", "bass"))
    assert to_notes({"pitch": PITCH, "duration": DURATION}).onset.tolist() == [0, 0.5, 0.75]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"onset": ONSET, "key": PITCH}, "no pitch column, only onset, key"),
        ({"t0": ONSET, "pitch": PITCH, "duration": DURATION}, "no onsets"),
        ({"onset_tick": [0, 1, 2], "pitch": PITCH}, "no onsets in seconds"),
        ({"onset": [0, 480, 960], "pitch": PITCH}, "ticks or milliseconds"),
        ({"onset": ONSET, "pitch": PITCH, "duration_quarter": DURATION}, "another unit"),
        ({"onset": ONSET, "pitch": PITCH, "duration_ms": DURATION}, "another unit"),
        ({"onset": [0, None, 1], "pitch": PITCH}, "no number in row 2"),
        ({"onset": ONSET, "pitch": [60, None, 62]}, "pitch of note 2"),
        ({"onset": ONSET, "pitch": [261.6, 293.7, 329.6]}, "whole number from 0 to 127"),
        ({"onset": ONSET, "pitch": PITCH, "track": [0, -1, 0]}, "track must hold whole numbers"),
    ],
)
def test_a_table_is_never_guessed_at(table, cause):
    with pytest.raises(ReadError, match=cause):
        to_notes(pd.DataFrame(table))


@pytest.mark.parametrize(
    "pitches",
    [
        PITCH,
        tuple(PITCH),
        np.array(PITCH, float),
        pd.Series(PITCH, [7, 8, 9]),
        pd.DataFrame({"pitch": PITCH}),
    ],
)
def test_pitches_alone_have_no_rhythm(pitches):
    assert melody_to_text(read_melody(pitches)) == "C4 D#4 G4"


def test_pitches_keep_their_spelling():
    for pitches in (
        ["C4", "Eb4", "g4"],
        ["C4", "E-4", 67],
        list(map(music21.pitch.Pitch, ["C4", "E-4", "G4"])),
    ):
        assert melody_to_text(read_melody(pitches)) == "C4 Eb4 G4"


@pytest.mark.parametrize(
    "source", [None, 7, {60, 62}, {"a": 1}, iter(PITCH), [object()], symusic.Tempo(0, 90)]
)
def test_other_things_are_told_what_is_accepted(source):
    with pytest.raises(WrongTypeError, match="give a path, MIDI bytes"):
        to_notes(source)


@pytest.mark.parametrize(
    "headings",
    [
        ("start_time_s", "end_time_s"),
        ("Onset (s)", "Offset (s)"),
        ("startTime", "endTime"),
        ("start", "stop"),
    ],
)
def test_headings_may_state_their_unit(headings):
    table = dict(zip(headings, (ONSET, [0.5, 0.75, 2]), strict=True), pitch=PITCH)
    assert rows(to_notes(table)).tolist() == list(map(list, ROWS))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"onset": [0.3, 500.1, 1000.7]}, "onset seems to count ticks"),
        ({"onset": ONSET, "duration": [500, 250, 1000]}, "duration seems to count ticks"),
        ({"measure": [1, 1, 2], "beat": [1, 2, 1]}, "beat starts again in each measure"),
        ({"offset": [0, 2, 0]}, "offset starts again in each bar"),
        ({"time": [0, 0.5, 0], "velocity": [80, 0, 80]}, "MIDI messages"),
        ({"time": [0, 0.5, 0], "type": ["note_on", "note_off", "note_on"]}, "MIDI messages"),
        ({"onset": [0, 1, 0], "file": ["a", "a", "b"]}, "several pieces"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(columns, cause):
    with pytest.raises(ReadError, match=cause):
        to_notes(pd.DataFrame({"pitch": PITCH, **columns}))


@pytest.mark.parametrize("given", [[(60, 1), (62, 2)], [(60, 0, 1), (62, 1, 2)], [(0, 1, 60), (1, 2, 62)]])
def test_rows_in_another_order_are_refused(given):
    with pytest.raises(ReadError, match="another column"):
        to_notes(given)


def test_offsets_may_start_again_in_each_part():
    assert to_notes({"offset": [0, 2, 0], "pitch": PITCH, "part": ["S", "S", "A"]}).beat.tolist() == [0, 0, 2]


def test_a_list_of_a_stream_s_notes_keeps_their_times(score_file):
    score = parse(score_file)
    expected = names(to_notes(score), timed=True)
    assert names(to_notes(list(score.recurse().notes)), timed=True) == expected
    assert names(to_notes(list(score.flatten().notes)), timed=True) == expected
    tune = music21.converter.parse("tinyNotation: 4/4 c4 r e g a")
    assert to_notes(list(tune.recurse().notes)).beat.tolist() == [0, 2, 3, 4]
    assert names(to_notes(list(tune.recurse().notes)[::-1]), timed=True) == "0:A4 1:G4 2:E4 3:C4"
