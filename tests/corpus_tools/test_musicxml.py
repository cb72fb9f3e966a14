"""The notes, bars, keys and tempos of MusicXML."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus_tools.musicxml import (
    FOUR,
    START,
    STOP,
    attributes,
    back,
    credit,
    note,
    points,
    read,
    score,
    zipped,
)
from tests.corpus_tools.mutation import check_score, mutate, mutate_tree

SECOND_VOICE, SECOND_STAFF = "<voice>2</voice>", "<staff>2</staff>"
CLARINET = "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose>"
QUINTUPLET = "<type>16th</type><time-modification><actual-notes>5</actual-notes>"
QUINTUPLET += "<normal-notes>4</normal-notes></time-modification>"
TAB = '<clef number="2"><sign>TAB</sign></clef>'
ALTERNATE = '<staff-details number="2"><staff-type>alternate</staff-type></staff-details>'

ONE_PART = {
    "words inside a chord": (
        [note("D4") + "<direction/>" + note("+A4") + note("E4")],
        [(0, 62), (0, 69), (1, 64)],
    ),
    "a bad chord symbol": (
        ["<harmony><root><root-step>H</root-step></root></harmony>" + note("D4")],
        [(0, 62)],
    ),
    "a grace note": ([note("E4", 0, "<grace/>") + note("D4")], [(0, 62)]),
    "a cue": ([note("E4", 1, "<cue/>") + note("D4")], [(1, 62)]),
    "a drum": (["<note><unpitched/><duration>1</duration></note>" + note("D4")], [(1, 62)]),
    "a sign without an alter": ([note("F4", 1, "<accidental>sharp</accidental>")], [(0, 66)]),
    "a type without a duration": (
        [note("D4", "", "<type>half</type><dot/>") + note("E4")],
        [(0, 62), (3, 64)],
    ),
    "a backup past the barline": (
        [note("D4", 4), note("E4", 4) + back(9) + note("C4")],
        [(0, 62), (4, 60), (4, 64)],
    ),
    "a forward that fills": (
        [note("D4", 4), note("E4") + back(3, "forward"), note("F4")],
        [(0, 62), (4, 64), (8, 65)],
    ),
    "a forward past the barline": ([note("D4", 4) + back(1, "forward"), note("E4")], [(0, 62), (4, 64)]),
    "an empty bar": ([note("D4", 4), "", note("E4")], [(0, 62), (8, 64)]),
    "new divisions": (
        [note("D4") + attributes(divisions=4) + note("E4", 2) + note("F4")],
        [(0, 62), (1, 64), (1.5, 65)],
    ),
    "a rounded dot": ([note("D4", 2, "<type>quarter</type><dot/>") + note("E4")], [(0, 62), (1.5, 64)]),
    "a tie with no stop": ([note("D4", 4, START), note("D4") + note("D4")], [(0, 62), (5, 62)]),
    "a tie with no start": ([note("D4", 4), note("D4", 1, STOP)], [(0, 62), (4, 62)]),
    "a tie only drawn": (
        [note("D4", 1, '<notations><tied type="start"/></notations>') + note("D4")],
        [(0, 62)],
    ),
    "a tie left to ring": (
        [note("D4", 1, '<notations><tied type="let-ring"/></notations>') + note("D4")],
        [(0, 62), (1, 62)],
    ),
    "a tie from a broken chord": (
        [note("D4", 1, START) + note("A4") + note("D4", 2, STOP)],
        [(0, 62), (1, 69)],
    ),
    "a tie to a respelling": ([note("C#4", 1, START) + note("Db4", 1, STOP)], [(0, 61)]),
    "another voice beside a tie": (
        [note("D4", 4, START), note("D4", 1, SECOND_VOICE) + back(1) + note("D4", 4)],
        [(0, 62), (4, 62)],
    ),
    "tablature under a staff": (
        [attributes(extra=TAB) + note("D3") + back(1) + note("D3", 1, SECOND_STAFF)],
        [(0, 50)],
    ),
    "tablature with its own notes": ([attributes(extra=TAB) + note("D3", 1, SECOND_STAFF)], [(0, 50)]),
    "an alternate staff": (
        [attributes(extra=ALTERNATE) + note("D3") + back(1) + note("D4", 1, SECOND_STAFF)],
        [(0, 50)],
    ),
    "one staff transposed": (
        [
            attributes(extra=CLARINET.replace("<transpose", '<transpose number="2"'))
            + note("D4")
            + note("D4", 1, SECOND_STAFF)
        ],
        [(0, 62), (1, 60)],
    ),
    "a rounded tuplet and a second voice": (
        [attributes("1/4", 12) + note("D4", 2, QUINTUPLET) * 5 + back(10) + note("G3", 12), note("E4", 12)],
        [(0, 55), (0, 62), (0.2, 62), (0.4, 62), (0.6, 62), (0.8, 62), (1, 64)],
    ),
}


@pytest.mark.parametrize("case", ONE_PART)
def test_one_part(case):
    (first, *others), expected = ONE_PART[case]
    assert points([FOUR + first, *others]) == expected


SEVERAL_PARTS = {
    "a doubled rest": ([FOUR + note("r", 4) * 2, note("E5")], [FOUR + note("D3", 4), note("E3")], 4),
    "a note held too long": ([FOUR + note("D5", 5), note("E5")], [FOUR + note("D3", 4), note("E3")], 4),
    "a long bar in all parts": ([FOUR + note("r", 5), note("E5")], [FOUR + note("D3", 5), note("E3")], 5),
    "a cadenza": ([FOUR + note("D5") * 7, note("E5")], [FOUR + note("D3", 4), note("E3")], 7),
    "a long bar over a rest": ([FOUR + note("D5", 6), note("E5")], [FOUR + note("r", 4), note("E3")], 6),
    "a short bar": ([FOUR + note("D5", 3), note("E5")], [FOUR + note("D3", 4), note("E3")], 4),
    "a long rest": (
        [attributes("3/4") + note("r", 4), note("E5")],
        [attributes("3/4") + note("D3", 3), note("E3")],
        3,
    ),
    "a rest under an upbeat": ([FOUR + note("r", 4), note("E5")], [FOUR + note("D3"), note("E3")], 1),
    "a part that enters late": ({'"2"': FOUR + note("E5")}, [FOUR + note("D3", 4), note("E3")], 4),
    "a rest in another metre": (
        [attributes("12/8") + note("r", 4), note("E5")],
        [FOUR + note("D3", 4), note("E3")],
        4,
    ),
}


@pytest.mark.parametrize("case", SEVERAL_PARTS)
def test_parts_meet_at_the_barline(case):
    upper, lower, barline = SEVERAL_PARTS[case]
    assert points(upper, lower)[-2:] == [(barline, 52), (barline, 76)]


def test_a_staff_in_its_own_metre_is_fitted_to_the_bar():
    quavers = note("r", 6, "<type>quarter</type><dot/>") + note("D5", 3, "<type>eighth</type>") * 3
    notes = read(score([attributes("6/8", 6) + quavers], [attributes("2/4", 6) + note("D3", 12)]))
    assert notes.beat.round(2).tolist() == [0, 1, 1.33, 1.67]
    assert notes.timeline.metres.tolist() == [[0, 1, 2, 4]]


def test_parts_with_their_own_barlines_keep_them():
    found = points(
        [attributes("3/4") + note("D5", 3), note("E5", 3)],
        [attributes("2/4") + note("D3", 2), *[note("E3", 2)] * 2],
    )
    assert found == [(0, 50), (0, 74), (2, 52), (3, 76), (4, 52)]


@pytest.mark.parametrize(("version", "count"), [("2.3.2", 1), ("3.4.2", 1), ("3.6.2", 0), ("4.1", 0)])
def test_small_notes_that_musescore_called_cues_sound(version, count):
    head = f"<identification><encoding><software>MuseScore {version}</software></encoding></identification>"
    hidden = note("E4", 1, "<cue/>").replace("<note>", '<note print-object="no">')
    assert points([FOUR + note("D4", 1, "<cue/>") + hidden], head=head) == [(0, 62)] * count


def test_a_kit_written_with_pitches_is_left_out():
    kit = (
        '<score-part id="P0"><midi-instrument><midi-channel>10</midi-channel></midi-instrument></score-part>'
    )
    bars = [attributes(extra="<clef><sign>percussion</sign></clef>") + note("F4")]
    assert points(bars, [FOUR + note("D4")], listing=kit) == [(0, 62)]


def test_parts_are_named_by_their_ids():
    entry = '<score-part id="{}"><part-name>{}</part-name></score-part>'.format
    listing = entry("P1", "Viola\nda gamba") + entry("P0", "MusicXML Part")
    assert read(score([note("D4")], [note("D3")], listing=listing)).track_names == ("", "Viola da gamba")


def test_keys_and_spelling_are_at_concert_pitch():
    key = "<key><fifths>{}</fifths><mode>minor</mode></key>".format
    clarinet = [attributes(extra=key(0) + CLARINET) + note("G#4", 4), attributes(extra=key(2)) + note("C5")]
    notes = read(score(clarinet))
    assert (notes.pitch.tolist(), notes.morphetic.tolist()) == ([66, 70], [63, 66])
    assert notes.timeline.keys.tolist() == [[0, -2, 1], [4, 0, 1]]
    horn = [attributes(extra=key(0) + CLARINET) + note("C4")]
    assert read(score(horn, [attributes(extra=key(-3)) + note("C4")])).timeline.keys.tolist() == [[0, -3, 1]]


def test_tempo_is_as_played_or_else_as_printed():
    mark = "<direction><direction-type><metronome><beat-unit>quarter</beat-unit><beat-unit-dot/>"
    mark += "<per-minute>c. 40</per-minute></metronome></direction-type>{}</direction>"
    bar = FOUR + mark.format("") + note("D4") + mark.format('<sound tempo="30"/>') + note("E4")
    assert read(score([bar])).duration.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("lengths", "bars"),
    [
        ({'"0" implicit="yes"': 1, '"1"': 3, '"X1" implicit="yes"': 1, '"2"': 4}, [0, 1, 1, 2]),
        ({'"7"': 4, '"8a"': 4, '"8b"': 4, '"9"': 4}, [7, 8, 8, 9]),
        ({'"1"': 4, '"2"': 4, '"X1" implicit="yes"': 4}, [1, 2, 2]),
        ({'"0"': 4, '"0" ': 4, '"0"  ': 4}, [1, 2, 3]),
        ({'"1"': 4, '"2"': 11, '"3"': 4}, [1, 2, 3]),
    ],
    ids=["divided", "endings", "uncounted", "unnumbered", "cadenza"],
)
def test_every_note_has_its_printed_bar(lengths, bars):
    notes = read(score({label: FOUR + note("D4") * length for label, length in lengths.items()}))
    assert notes.bar.tolist() == [
        bar for bar, length in zip(bars, lengths.values(), strict=True) for _ in range(length)
    ]


BEATS = st.lists(
    st.tuples(st.sampled_from(["r", "C4", "F#4", "Bb2"]), st.sampled_from([1, 2, 3])), min_size=2, max_size=2
)
BARS = st.lists(st.lists(BEATS, min_size=1, max_size=2), min_size=3, max_size=3)


@settings(max_examples=40, deadline=None)
@given(st.lists(BARS, min_size=1, max_size=3), st.integers(1, 40), st.booleans())
def test_any_voices_read_back(parts, scale, is_timewise):
    """A part is bars of voices, and a voice is two beats, each split into equal notes."""
    pitches, expected, written = {"C4": 60, "F#4": 66, "Bb2": 46}, [], []
    for track, bars in enumerate(parts):
        written.append([])
        for number, voices in enumerate(bars):
            lines = [
                "".join(note(name, 6 * scale // count) * count for name, count in voice) for voice in voices
            ]
            written[-1].append(attributes("2/4", 6 * scale) + back(12 * scale).join(lines))
            expected += [
                (round(2 * number + beat + step / count, 3), pitches[name], track, number + 1)
                for voice in voices
                for beat, (name, count) in enumerate(voice)
                for step in range(count * (name != "r"))
            ]
    text = score(*written)
    if is_timewise:
        rows = [
            "".join(f'<part id="P{n}">{bar}</part>' for n, bar in enumerate(row))
            for row in zip(*written, strict=True)
        ]
        text = "<score-timewise>" + "".join(f"<measure>{row}</measure>" for row in rows) + "</score-timewise>"
    notes = read(text)
    found = zip(notes.beat.round(3), notes.pitch, notes.track, notes.bar, strict=True)
    assert sorted(found) == sorted(expected)


def sample():
    bars = [FOUR + bar for bars, _ in ONE_PART.values() for bar in bars][::2]
    key = attributes("6/8", extra="<key><fifths>1</fifths></key>" + CLARINET) + '<sound tempo="80"/>'
    return score(bars, [key + bar for bar in bars], head=credit("Air"))


def test_damaged_files_are_read_or_refused():
    rng, data = random.Random(1), sample().encode()
    mutants = [
        mutate(rng.choice([data, zipped({"a.xml": data})]), rng, [b"<", b"&x;", b"-"]) for _ in range(100)
    ]
    mutants += [mutate_tree(data, rng) for _ in range(100)]
    assert 80 < sum(check_score(mutant, "a.xml") for mutant in mutants) < 200
