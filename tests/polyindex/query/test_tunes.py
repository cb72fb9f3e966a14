import random
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whoosh.index import open_dir
from whoosh.qparser import QueryParser

from corpus_tools.melody import melody_to_text, read_melody
from corpus_tools.notes import Notes, Timeline
from polyindex.errors import QueryError
from polyindex.profile import load_profile
from polyindex.query import entries, timed_execution, timed_windows
from polyindex.query.formulations import melody_to_words
from polyindex.query.operators import Synonyms
from polyindex.query.parser import StructuredPlugin, parse_query
from polyindex.query.tunes import Exact, Overlap, TimedOrdered, TimedUnordered
from polyindex.web import requests, results
from tests.music import moved, notes_of, tune
from tests.polyindex.query.building import build

NO_BARS = Timeline(metres=np.empty((0, 4)))
# Two bars of 4/4 in four seconds, and then bars of 3/4 at half the speed, which last three seconds.
SLOWING = Timeline(np.array([[0, 0, 0.5], [4, 8, 1.0]]), np.array([[0.0, 1, 4, 4], [8, 3, 3, 4]]))
FIGURES = ["C4 D4 E4", "E4 D4 C4", "C4 D4 C4", "C4 C4 D4", "D4 C4 D4 E4", "C4 E4"]


def two_parts(seed, timeline):
    rng, rows = random.Random(seed), []
    for track in 0, 1:
        onsets = np.cumsum([rng.choice([0.25, 0.5, 0.5]) for _ in range(22)])
        rows += [(onset, rng.choice([60, 62, 64]) - 12 * track, track) for onset in onsets]
    onsets, pitches, tracks = zip(*rows, strict=True)
    return Notes.of(onsets, pitches, 0.25, track=tracks, timeline=timeline)


@pytest.fixture(scope="module")
def duets(tmp_path_factory):
    pieces = [(f"duet{seed}", two_parts(seed, NO_BARS if seed == 2 else SLOWING)) for seed in range(6)]
    return build(tmp_path_factory.mktemp("duets"), dict(pieces[:3]), dict(pieces[3:]), deleted=["duet4"])


def every_match(node, notes):
    """By the manual's rules. A match is a tuple of entries, and an entry is its text and its notes."""
    if node.name == "exact":
        steps, found = np.diff(node.melody.notes.pitch.astype(int)).tolist(), []
        for part in (np.flatnonzero(notes.track == track).tolist() for track in (0, 1)):
            runs = [part[start : start + len(steps) + 1] for start in range(len(part))]
            found += [run for run in runs if np.diff(notes.pitch[run].astype(int)).tolist() == steps]
        return [((node.text, tuple(run)),) for run in found]
    lists = [every_match(operand, notes) for operand in node.operands]
    if node.name == "syn":
        return sum(lists, [])  # noqa: RUF017
    return [sum(choice, ()) for choice in product(*lists) if is_window(node, choice, notes)]


def start_of(match, notes):
    return min(notes.onset[run[0]] for _, run in match)


def is_window(node, choice, notes):
    starts = [start_of(match, notes) for match in choice]
    if node.name == "overlap":
        holds = max(starts) < min(max(notes.onset[run[-1]] for _, run in match) for match in choice)
    else:
        at = starts if node.unit == "s" else [s / 2 if s < 4 else 2 + (s - 4) / 3 for s in starts]
        in_order = all(0 < later - earlier <= node.span + 1e-9 for earlier, later in pairwise(at))
        holds = in_order if node.name == "od" else max(at) - min(at) <= node.span + 1e-9
        holds &= node.unit == "s" or notes.timeline.has_bars
    return holds and all(
        all(len(set(mine) & set(theirs)) <= 1 for (_, mine), (_, theirs) in product(one, other))
        and (start_of(one, notes) != start_of(other, notes) or [t for t, _ in one] != [t for t, _ in other])
        for one, other in combinations(choice, 2)
    )


@cache
def windows(depth):
    leaves = st.sampled_from([*map(Exact, FIGURES), Synonyms([Exact(FIGURES[0]), Exact(FIGURES[5])])])
    operands = st.lists(
        leaves | windows(depth - 1) if depth else leaves, min_size=2, max_size=2 + (not depth)
    )
    units = st.sampled_from(["s", "bars"])
    return (
        st.builds(TimedOrdered, st.sampled_from([0.5, 1, 2]), units, operands)
        | st.builds(TimedUnordered, st.sampled_from([0, 0.5, 1, 2]), units, operands)
        | st.builds(Overlap, operands)
    )


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(query=windows(0) | windows(1))
def test_windows_agree_with_brute_force(duets, query):
    assert parse_query(str(query), duets.profile, "env") == query
    hits = {hit.id: hit for hit in duets.search(query)}
    for piece in duets.pieces():
        notes = duets.notes(piece.id)
        expected = every_match(query, notes)
        places = [hits[piece.id], *hits[piece.id].places] if piece.id in hits else []
        assert sorted(place.start for place in places) == sorted({start_of(m, notes) for m in expected})
        for place in places:
            assert tuple((each.query, tuple(each.indices)) for each in place.operands) in expected


def text_of(rows):
    return melody_to_text(read_melody(rows))


def flawed(rows):
    return [(onset, pitch + (place == 6), span) for place, (onset, pitch, span) in enumerate(rows)]


FIRST, SECOND = tune(1, 16), tune(2, 16)
A, B = (f"#tune({text_of(rows)})" for rows in (FIRST, SECOND))
CHORDS = [(0, 60, 1), (0, 64, 1), (0, 67, 1), (1, 62, 1), (2, 59, 1), (2, 65, 1)]


@pytest.fixture(scope="module")
def fugues(tmp_path_factory):
    pieces = {
        "first": FIRST,
        "second": SECOND,
        "soon": FIRST + moved(flawed(SECOND), 5, start=14),
        "late": flawed(FIRST) + moved(SECOND, 5, start=60),
        "reversed": SECOND + moved(FIRST, -2, start=14),
        "played": notes_of(FIRST + moved(SECOND, 5, start=14), timeline=NO_BARS),
        "against": Notes.of(
            *zip(*moved(FIRST, 12), *moved(SECOND, -24, start=1), strict=True), track=[0] * 16 + [1] * 16
        ),
        "chords": moved(CHORDS, 3),
        "thin": moved(CHORDS[1:], 3),
    }
    others = {f"other{seed}": tune(seed, 60) for seed in range(10, 20)}
    return build(
        tmp_path_factory.mktemp("fugues"), others, pieces, words=["voice", "env"], patterns={"soon#p1": FIRST}
    )


BOTH = "soon late reversed played against"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (A, f"first {BOTH}"),
        (A.replace("tune", "exact"), "first soon reversed played against"),
        (f"#band({A} {B})", BOTH),
        (f"#filreq({A} {B})", BOTH),
        (f"#syn({A} {B})", f"first second {BOTH}"),
        (f"#bm25({A} {B})", f"first second {BOTH}"),
        (f"#od8bars({A} {B})", "soon against"),
        (f"#od14s({A} {B})", "soon played against"),
        (f"#od13s({A} {B})", "against"),
        (f"#uw8bars({A} {B})", "soon reversed against"),
        (f"#overlap({A} {B})", "against"),
        (f"#uw99s({A} {A})", ""),
        ("#exact([C4 E4 G4] D4 [B3 F4])", "chords"),
        ("#exact([E4 G4]:2 D4:2 [B3 F4]:2)", "chords thin"),
    ],
)
def test_which_pieces_are_found(fugues, text, ids):
    hits = fugues.search(text, explain=True)
    assert {hit.id for hit in hits} == set(ids.split())
    assert all(hit.explanation.value == pytest.approx(hit.score) and hit.convincing is None for hit in hits)


def test_tunes_stand_in_every_belief_operator_and_beside_words(fugues):
    word = melody_to_words(read_melody(SECOND), fugues.profile)[0]
    for name in "sum", "and", "or", "band", "bm25", "passage40":
        hit = fugues.search(f"#{name}({A} {word})")[0]
        assert hit.id in BOTH
        assert [(each.query, len(each.indices)) for each in hit.operands] == [(A, 16), ("words", 4)]
    for text in f"#bandnot({A} {B})", f"#filrej({A} {B})", f"#band({A} #not({B}))":
        assert fugues.search(text)[0].id == "first"
    assert fugues.search(f"#wsum(9 {A} 1 #not({B}))")[0].id == "first"
    assert fugues.search(f"#passage8({A} {B})")[0].id == "against"
    assert fugues.search(f"#max({A} #tune([C4 E4 G4] D4 [B3 F4]))", where="id:chords")[0].indices == [
        *range(6)
    ]


def test_a_hit_marks_each_operand(fugues):
    hit = fugues.search(f"#band({A} {B})", where="id:late")[0]
    assert hit.score == {hit.id: hit.score for hit in fugues.search(f"#band({A} {B})")}["late"]
    expected = [(A, 1, 0, [*range(16)]), (B, 31, 5, [*range(16, 32)])]
    assert [(each.query, each.bar, each.transposition, each.indices) for each in hit.operands] == expected
    assert [each["query"] for each in hit.to_dict()["operands"]] == [A, B]
    assert "1:1, 31:1" in hit._repr_html_()
    [card] = results.of_text(fugues, requests.TextResults(q=f"#band({A} {B})", where="id:late"))["hits"]
    assert [roll["index"] for roll in (card["roll"], *card["more_rolls"])] == [row[3] for row in expected]
    assert fugues.search_patterns(A)[0].operands[0].indices == [*range(16)]


def test_an_exact_entry_that_does_not_convince_is_found_but_ranks_last(tmp_path):
    clusters = [(onset, pitch, span) for onset, _, span in FIRST for pitch in range(40, 100)]
    index = build(tmp_path, {"clusters": clusters, "flawed": flawed(FIRST)}, words=["voice"])
    assert [hit.id for hit in index.search(A)] == ["flawed", "clusters"]
    assert not index.search(A).remarks
    assert "Nothing really matches" in index.search(A, where="id:clusters").remarks[0]


def test_a_flawless_line_counts_even_where_nothing_could_convince(tmp_path, monkeypatch):
    rank = entries.MelodyQuery.rank
    monkeypatch.setattr(entries.MelodyQuery, "rank", lambda *given: rank(*given)._replace(convincing=np.inf))
    clusters = [(onset, pitch, span) for onset, _, span in FIRST for pitch in range(40, 100)]
    index = build(tmp_path, {"clusters": clusters, "line": FIRST}, words=["voice"])
    assert [hit.id for hit in index.search(A)] == ["line", "clusters"]


def test_exact_says_which_way_it_read_a_leap(fugues):
    assert "Read as D4 A3 F3" in fugues.search("#exact(D A F)").remarks[0]
    assert not any("Read as" in remark for remark in fugues.search("#exact(D F E)").remarks)


def test_a_piece_without_bars_is_counted_in_a_remark(fugues):
    assert "1 piece(s) with every operand" in fugues.search(f"#od8bars({A} {B})").remarks[0]
    assert not fugues.search(f"#od8bars({A} {B})", where="id:soon").remarks


def test_a_tune_is_sought_again_where_another_operand_was_found(fugues, monkeypatch):
    monkeypatch.setattr(
        entries.Entries, "_align_everywhere", lambda self, _: setattr(self, "least_score", 0.7)
    )
    assert {hit.id for hit in fugues.search(f"#band({A} {B})")} == set(BOTH.split())
    monkeypatch.setattr(timed_execution, "TUNES", timed_execution.TUNES._replace(most_pieces=2))
    assert "sought closely in 2" in fugues.search(f"#band({A} {B})").remarks[0]


def test_more_pieces_than_one_search_takes_are_all_found_without_the_papers_words(tmp_path):
    index = build(tmp_path, {f"{n}": flawed(moved(FIRST, n % 9)) for n in range(130)}, words=["voice"])
    assert len(index.search(A, top=999)) == 130


def test_with_whoosh(fugues):
    with open_dir(fugues.path).searcher() as searcher:
        parser = QueryParser("title", searcher.schema)
        parser.add_plugin(StructuredPlugin(fugues.profile))
        query = parser.parse(f"(late OR first OR soon) AND {A} AND {B} NOT #od 8 bars({A} {B})")
        assert [hit["id"] for hit in searcher.search(query)] == ["late"]


def test_windows_that_need_too_many_tries_are_refused(duets, monkeypatch):
    monkeypatch.setattr(timed_windows, "MAX_TRIES", 20)
    with pytest.raises(QueryError, match="too broad"):
        duets.search("#uw9s(#exact(C D) #exact(D C))")


@pytest.mark.parametrize(
    ("heads", "meant"),
    [
        (["#OD8Bars", "#odn8bar", "#od 8 bars ", "#od8measures", "#od:8.0bars"], "#od8bars"),
        (["#uw2.5s", "#UW2.50sec", "#uw2.5 seconds"], "#uw2.5s"),
    ],
)
def test_ways_of_typing_a_window(heads, meant):
    for head in heads:
        typed = f"{head}(#TUNE (e4, d#4, e4, b3),#exact(C4:1 r:1 ?:1/2 F#4:2))"
        expected = f"{meant}(#tune(E4 D#4 E4 B3) #exact(C4:1 r:1 ?:0.5 F#4:2))"
        assert str(parse_query(typed, load_profile("default"), "env")) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#tune(C D E)", "at least 4 notes.*#exact takes"),
        ("#tune(C D ? F G)", "works in #exact"),
        ("#tune(C D X F)", "in #tune, .*'X'"),
        ("#tune()", "in #tune, "),
        ("#exact(C ?)", "at least 2 notes"),
        ("#tune([C E G B])", "more than one chord"),
        ("#band(#exact(C D E", "never closed"),
        ("#od8(#exact(C D) #exact(D C))", "give a unit, as in #od8bars or #od8s"),
        ("#od8beats(#exact(C D))", r"seconds \(s\) or bars"),
        ("#od0s(#exact(C D))", "above 0"),
        ("#od8s(#exact(C D) bYaYA)", "a word has no place in time"),
        ("#overlap(#or(#exact(C D)))", "#or has no place in time"),
        ("#syn(#exact(C D) bYaYA)", "not both"),
        ("#sum(C4 D4 E4)", "notes go inside #tune"),
        ("#tunes(C D E F)", r"The form is #tune\("),
        ("#sum(" + "#exact(C D) " * 33 + ")", "too many tunes"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(QueryError, match=message):
        parse_query(text, load_profile("default"), "env")
