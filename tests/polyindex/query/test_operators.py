from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyindex import Index
from polyindex.errors import DamagedIndexError, QueryError
from polyindex.query import execution, positions
from polyindex.query.operators import OPERATORS, Sum, WeightedSum, Window, Word
from polyindex.query.parser import parse_query
from polyindex.store.rows import id_to_key
from tests.music import line, tune
from tests.polyindex.query.building import build, doodle, ranked
from tests.polyindex.query.oracle import Oracle, words_of

# Of these, only a deleted piece has EYE, and no piece has QYQ.
WORDS = st.sampled_from("0Y0 0YB BYb bYB BY0 0Yb bY0 DYd BFb 0fB bFB B?b 0?0 d?B EYE QYQ Q?Q".split())  # noqa: SIM905
LEAVES = WORDS.map(lambda text: Word("env", text))


@st.composite
def applications(draw, name, depth):
    operator = OPERATORS[name]
    inner = queries(depth - 1, operator.needs_positions)
    operands = draw(st.lists(inner, min_size=operator.arity or 1, max_size=operator.arity or 3))
    if issubclass(operator, Window):
        return operator(max(draw(st.sampled_from([0, 1, 2, 3, 5, 9, 70, 500])), operator.min_width), operands)
    if operator is WeightedSum:
        return operator([draw(st.sampled_from([0.25, 1, 3])) for _ in operands], operands)
    return operator(operands)


@cache
def queries(depth, positional):
    names = [name for name, operator in OPERATORS.items() if operator.has_positions or not positional]
    return (
        LEAVES | st.sampled_from(names).flatmap(lambda name: applications(name, depth)) if depth else LEAVES
    )


@cache
def oracle_of(records):
    return Oracle({records.details(n)["id"]: words_of(records.notes(n), records.profile) for n in records})


@pytest.mark.parametrize("name", OPERATORS)
@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_operator_agrees_with_brute_force(doodles, name, data):
    query = data.draw(applications(name, 3))
    assert parse_query(str(query), doodles.profile, "env") == query
    for records in doodles.snapshot.pieces, doodles.snapshot.patterns:
        scores = ranked(query, records)
        assert scores == pytest.approx(oracle_of(records).scores(query), abs=1e-12)
        assert list(scores.values()) == sorted(scores.values(), reverse=True)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(query=queries(3, False))
def test_hits_explain_their_score_and_show_notes_of_their_piece(doodles, query):
    for hit in doodles.search(query, top=3, explain=True):
        assert hit.explanation.value == pytest.approx(hit.score)
        if query.has_positions:
            assert len(hit.indices) >= 3
        assert all(0 <= index < len(doodles.notes(hit.id)) for index in hit.indices)


@pytest.mark.parametrize(
    "text", ["#sum(0YB #od3(BYb bYB))", "#bm25(0Y0 B?b)", "#not(DYd)", "#passage9(0YB BYb)"]
)
def test_the_filter_and_the_cut_change_no_score(doodles, text):
    pieces, query = doodles.snapshot.pieces, parse_query(text, doodles.profile, "env")
    scores = ranked(query, pieces)
    assert list(scores) == sorted(scores, key=lambda name: (-scores[name], id_to_key(name)))
    assert scores["twin"] == scores["piece0"]
    best, *others = scores.items()
    allowed = pieces.live & (pieces.keys != id_to_key(best[0]))
    assert list(ranked(query, pieces, allowed, 3).items()) == others[:3]


@pytest.mark.parametrize("width", [32, 33, 500])
def test_no_window_runs_into_the_next_piece(tmp_path, width):
    # Each piece ends with 0YB at position 31, as near to the next piece's first word, bY0, as a word can be.
    index = build(tmp_path, {name: line([62, *[60] * 32, 62]) for name in "abc"}, n=3)
    assert len(index.search(f"#od{width}(bY0 0YB)")) == 3
    assert not index.search(f"#od{width}(0YB bY0)")
    assert not index.search(f"#od{width}(0?B bY0)")
    assert "1 of 2 in order" in index.search(f"#mod{width}(0YB bY0)", explain=True)[0].explanation.label
    assert "tf 1," in index.search(f"#uw{width}(0YB bY0)", explain=True)[0].explanation.label


def test_the_published_checks_of_belief_and_bm25(tmp_path):
    # N = 100, df = 10, tf = 2, and every piece has the mean length.
    pieces = {f"p{n}": line([60, 62, 64, 66, 68] if n < 10 else [60] * 5) for n in range(100)}
    index = build(tmp_path, pieces)
    assert index.search("#sum(BYBYB)")[0].score == pytest.approx(0.5500, abs=5e-5)
    assert index.search("#bm25(BYBYB)")[0].score == pytest.approx(1.375 * np.log(1 + 90.5 / 10.5))


def test_mod_grades_by_the_words_found_in_order(tmp_path):
    rows = tune(1, 16)
    wrong = [*rows[:8], (rows[8][0], 40, 0.25), *rows[9:]]
    index = build(tmp_path, {"whole": rows, "wrong note": wrong, "opening": rows[:7], "other": tune(2)})
    words = sorted(words_of(index.notes("whole"), index.profile).items(), key=lambda item: min(item[1]))
    text = " ".join(word for word, _ in words)
    assert [hit.id for hit in index.search(f"#od6({text})")] == ["whole"]
    hits = index.search(f"#mod5({text})", explain=True)
    assert [hit.id for hit in hits] == ["whole", "wrong note", "opening"]
    assert "9 of 13 in order" in hits[1].explanation.label
    assert hits[1].indices == [*range(8), *range(9, 16)]


def test_all_paths_find_an_inner_voice_that_the_envelopes_miss(tmp_path):
    chords = [row for pitch in (30, 31, 100, 101) for row in line([pitch] * 4)]
    index = build(tmp_path, {"inner": chords + line([60, 64, 67, 72])})
    assert not index.search("#sum(DYCYE)")
    assert [note.pitch for note in index.search("#sum(DYCYE)", words="all")[0].notes] == [60, 64, 67, 72]


def test_threads_get_the_same_answers(doodles):
    texts = [f"#sum(#od{width}(0YB BYb) #mod{width}(B?b 0Y0) #uw{width}(bYB 0Yb))" for width in range(1, 9)]
    expected = [doodles.search(text).to_list() for text in texts]
    fresh = Index.open(doodles.path)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: fresh.search(text).to_list(), texts * 3)) == expected * 3


@pytest.mark.parametrize("text", ["#sum(#od3(0YB BYb))", "#uw3(0?B BYb)"])
@pytest.mark.parametrize(
    ("table", "column"),
    [("codes", "cell"), ("ends", "cell"), ("postings", "cell"), ("postings.blocks", "offset")],
)
def test_damage_is_an_error_and_never_an_answer(tmp_path, text, table, column):
    with build(tmp_path, {"piece": doodle(0, 200)}, n=3) as index:
        entry = index.snapshot.pieces.segments[0].entry
    with entry.path(tmp_path / "ix", ".arr").open("r+b") as file:
        file.seek(entry.layout[f"env.{table}"][2][column][1])
        file.write(b"\xff" * 8)
    with pytest.raises(DamagedIndexError):
        Index.open(tmp_path / "ix").search(text)


def test_an_empty_index_has_no_hits(tmp_path):
    assert not build(tmp_path).search("#sum(#not(bYaYA) #passage4(b?a?A) #od3(bYaYA aYAYC))")


def test_a_query_that_needs_too_many_positions_is_refused(doodles, monkeypatch):
    monkeypatch.setattr(positions, "MAX_POSITIONS", 10)
    with pytest.raises(QueryError, match="too broad"):
        doodles.search("#syn(B?b 0?0 b?B)")


@pytest.mark.parametrize("text", ["#or(0YB #and(BYb B?b))", "#max(#not(DYd) #bm25(0Y0 bYB))"])
def test_scoring_a_few_records_at_a_time_changes_nothing(doodles, monkeypatch, text):
    pieces, query = doodles.snapshot.pieces, parse_query(text, doodles.profile, "env")
    whole = list(ranked(query, pieces).items())
    monkeypatch.setattr(execution, "_TABLE_CELLS", 2)
    assert list(ranked(query, pieces).items()) == whole
    assert len(whole) > 5


def test_queries_made_in_python_are_checked_too(doodles):
    with pytest.raises(QueryError, match="has 3 letters"):
        doodles.search(Sum([Word("env", "bYaYA")]))
    with pytest.raises(QueryError, match="one field"):
        Sum([Word("env", "0Y0"), Word("all", "0Y0")])
