"""Functions, outside runs and other indexes, in one report."""

import json
import random

import ir_measures
import pandas as pd
import pytest
from ir_measures import AP, P, Success

import polyindex
from corpus_tools.melody import read_melody
from polyindex import InputError, PolyindexWarning, evaluate
from polyindex.evaluation.trec import encode_id, format_qrels
from polyindex.query.formulations import melody_to_words
from tests.music import moved, tune

QUERIES = {f"q{seed}": moved(tune(seed, 60)[5:19], 3, 1.2) for seed in range(2, 8)}
QRELS = {f"q{seed}": {f"p{seed}.mid": 1} for seed in range(2, 8)}
ONE = {"q2": "anything"}, {"q2": {"p2.mid": 1}}
FORMS = {
    "hits": lambda hits: hits,
    "ids": lambda hits: [hit.id for hit in hits],
    "generator": lambda hits: (hit.id for hit in hits),
    "pairs": lambda hits: [(hit.id, hit.score) for hit in hits],
    "distances": lambda hits: [(hit.id, -hit.score) for hit in hits],
    "dict": lambda hits: {hit.id: -rank for rank, hit in reversed(list(enumerate(hits)))},
    "json": lambda hits: hits.to_dict(),
}


def ranked(result):
    return [[piece for piece, _ in row.hits] for row in result.rows]


def test_a_function_is_measured_as_the_method_that_it_calls(tunes_index):
    functions = {
        name: lambda query, form=form: form(tunes_index.search(query, method="nested", top=99))
        for name, form in FORMS.items()
    }
    report = evaluate(tunes_index, QUERIES, QRELS, methods=["nested", functions], jobs=2)
    assert pd.DataFrame(report).method.tolist() == ["nested", *FORMS]
    for result in report.results[1:]:
        assert (ranked(result), result.intervals) == (ranked(report[0]), report[0].intervals)
        assert (result.p_values["mrr"], result.median_ms > 0) == (1, True)
    assert (report.warnings, json.dumps(report.to_dict(), allow_nan=False)[0]) == ([], "[")


def test_functions_are_named_and_called_once_for_each_query(tunes_index):
    asked = []

    def mine(query):
        asked.append(query)
        return []

    report = evaluate(tunes_index, QUERIES, QRELS, methods=[mine, lambda _: [], lambda _: [], mine])
    assert [result.method for result in report] == ["mine", "function", "function-2"]
    assert asked == list(QUERIES.values())


def test_outside_rankings_keep_the_rules_of_our_own(tunes_index):
    with pytest.warns(PolyindexWarning) as caught:
        report = evaluate(tunes_index, *ONE, method=lambda _: ["p3.mid", "p3.mid", "gone.mid", "./P2.mid"])
    assert (report.mrr, len(caught)) == (1 / 3, 2)
    assert evaluate(tunes_index, *ONE, method=lambda _: ["p3.mid", "p2.mid"], where="NOT id:p3.mid").mrr == 1
    assert evaluate(tunes_index, None, {"p1.mid": {"v1.mid": 1}}, method=lambda id: [id, "v1.mid"]).mrr == 1
    with pytest.warns(PolyindexWarning, match="not sorted by score"):
        evaluate(tunes_index, *ONE, method=lambda _: [("p1.mid", 1), ("p2.mid", 3), ("p3.mid", 2)])
    with pytest.warns(PolyindexWarning, match="cannot run q2"):
        assert evaluate(tunes_index, *ONE, method=tunes_index.search)[0].failed == 1
    with pytest.raises(ZeroDivisionError, match="on the query q2"):
        evaluate(tunes_index, *ONE, method=lambda _: 1 / 0)


@pytest.mark.parametrize(
    "answer",
    [
        None,
        "p2.mid",
        {"p2.mid"},
        [3, 4],
        [(0.5, "p2.mid")],
        {"p2.mid": float("nan")},
        pd.DataFrame({"id": []}),
    ],
)
def test_an_answer_of_another_form_stops_the_run(tunes_index, answer):
    with pytest.raises(InputError, match="a function returns a list"):
        evaluate(tunes_index, *ONE, method=lambda _: answer)


@pytest.mark.filterwarnings("ignore::polyindex.PolyindexWarning")
def test_ir_measures_gets_our_figures_from_an_unsorted_run_with_ties(tunes_index, tmp_path):
    rng, pieces = random.Random(0), [piece.id for piece in tunes_index.pieces()]
    qrels = {f"q{n}": dict.fromkeys(rng.sample(pieces, 3), 1) for n in range(40)}
    lines = [
        f"{query} Q0 {encode_id(piece)} {rank} {rng.choice([-1, 0, 0.4, 0.4 + 1e-12, 7])} mine\n"
        for query in list(qrels)[1:]
        for rank, piece in enumerate(rng.sample([*pieces, "x", "y", "z"], 17))
    ]
    (tmp_path / "mine.run").write_text("".join(rng.sample(lines, len(lines))), "utf-8")
    report = evaluate(tunes_index, None, qrels, compare=tmp_path / "mine.run")
    measures = {"precision_at_15": P @ 15, "map_at_15": AP @ 15, "success_at_1": Success @ 1}
    theirs = ir_measures.calc_aggregate(
        measures.values(),
        ir_measures.read_trec_qrels(format_qrels(qrels)),
        ir_measures.read_trec_run("".join(lines)),
    )
    for name, measure in measures.items():
        assert report["mine.run"].measures[name] == pytest.approx(theirs[measure], abs=1e-12)
    for fault in ("ranks differ", "no line for some queries, scored 0 (1): q0", "index lacks"):
        assert fault in str(report.warnings)


@pytest.mark.parametrize(
    "text",
    [
        "q2 Q0 copy%20100%25.mid 1 2.5 t\nq2 Q0 p2.mid 2 1e-3 t",
        "\ufeff# mine\r\nq2\tQ0\tcopy 100%.mid\t1\t2.5\tt\r\n\r\nq2\tQ0\tp2.mid\t2\t-1\tt\r\n",
        "q2 Q0 copy%20100%25.mid 1 2\nq2 Q0 p2.mid 2 1",
        "q2 0 copy 100%.mid 0 2.5 t\nq2 0 p2.mid 1 1 t\n",
        "query;Q0;piece;rank;score;tag\nq2;Q0;copy 100%.mid;1;2,5;t\nq2;Q0;p2.mid;2;2,4;t\n",
    ],
)
def test_runs_as_people_save_them(tunes_index, tmp_path, text):
    (tmp_path / "run").write_bytes(text.encode())
    report = evaluate(tunes_index, None, ONE[1], compare=tmp_path / "run")
    assert ranked(report[0]) == [["copy 100%.mid", "p2.mid"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("q2 0 p2.mid 1\n", "line 1: cannot read"),
        ("q2 Q0 p2.mid 1 nan t\nq2 Q0 p3.mid 2 1 t\n", "line 1: cannot read"),
        ("q2 Q0 p2.mid 1 1 t\nq2 Q0 p3.mid 2\n", "line 2: cannot read"),
        ("q2 Q0 p2.mid 1 1 t\nq2 Q0 p2.mid 1 1 u\n", "holds one method"),
        ("q2\tQ0\tp2.mid\t1\t1\tt\nTotal\t\t\t1\t1\t\n", "line 2: cannot read"),
        ("other Q0 p2.mid 1 1 t\n", "share no id"),
        ("q2 Q0 music/p2.mid 1 1 t\n", "lacks every piece"),
    ],
)
def test_a_bad_run_names_its_fault(tunes_index, tmp_path, text, cause):
    (tmp_path / "run").write_text(text)
    with pytest.raises(InputError, match=cause):
        evaluate(tunes_index, None, ONE[1], compare=tmp_path / "run")


def test_runs_in_memory(tunes_index):
    run = {"q2": {"p2.mid": 1, "p3.mid": 2}}
    assert evaluate(tunes_index, None, ONE[1], compare=run)["run"].mrr == 0.5
    assert evaluate(tunes_index, None, ONE[1], compare={"<mine>": run}).to_html().count("<mine>") == 0


def test_methods_on_indexes_of_their_own(tunes_index, tmp_path):
    (tmp_path / "n3.toml").write_text('words = ["env"]\npatterns = ""\n[paper]\nn = 3')
    n3 = polyindex.Index.create(tmp_path / "N3", tmp_path / "n3.toml")
    n3.add(
        set(tunes_index.path.with_name("music").glob("*")) - {tunes_index.path.with_name("music") / "p2.mid"},
        jobs=1,
    )
    methods = [f"Nested@{n3.path}", {"n = 3": ("nested", n3)}, "nested"]
    with pytest.warns(PolyindexWarning, match="only 14 of the 15 pieces"):
        report = evaluate(tunes_index, QUERIES, QRELS, methods=methods)
    expected = [[hit.id for hit in n3.search(query, method="nested")] for query in QUERIES.values()]
    assert (
        ranked(report[f"nested@{n3.path}"]) == ranked(report["n = 3"]) == expected != ranked(report["nested"])
    )
    assert [result.rows[0].value("mrr") for result in report] == [0, 0, 1]
    with pytest.warns(PolyindexWarning) as caught:
        evaluate(n3, QUERIES, QRELS, method=("melody", tunes_index), words="all")
    assert [str(each.message).split()[2] for each in caught][1:] == ["searches", "here"]
    with pytest.raises(InputError, match=r"melody@N3: .* no 'voice' words"):
        evaluate(None, QUERIES, QRELS, method=("melody", n3))


def test_mod_is_the_operator_over_the_query_s_words(tunes_index):
    typed = {
        name: f"#mod5({' '.join(melody_to_words(read_melody(query), tunes_index.profile))})"
        for name, query in QUERIES.items()
    }
    (expected,) = evaluate(tunes_index, typed, QRELS, words="all")
    for result in evaluate(tunes_index, QUERIES, QRELS, methods=["mod5:all", "#MOD5:all"]):
        assert [row.hits for row in result.rows] == [row.hits for row in expected.rows]
    for name in ("mod", "modN", "mod0", "mod5:pitch"):
        with pytest.raises(InputError, match="there is no method"):
            evaluate(tunes_index, QUERIES, QRELS, method=name)


def test_a_function_cannot_change_the_next_method_s_query(tunes_index):
    queries = {name: list(rows) for name, rows in QUERIES.items()}
    report = evaluate(
        tunes_index, queries, QRELS, methods=[lambda rows: rows.clear() or [], "melody"], jobs=1
    )
    assert (report["melody"].mrr, queries) == (1, QUERIES)


def test_a_run_s_first_line_is_not_taken_for_a_title(tunes_index, tmp_path):
    (tmp_path / "run").write_text("q2 0 p2.mid 1 nan mine\nq2 0 p3.mid 2 0.5 mine\n")
    with pytest.raises(InputError, match="line 1"):
        evaluate(tunes_index, None, ONE[1], compare=tmp_path / "run")


def test_a_query_s_exact_id_wins_in_a_run(tunes_index):
    with pytest.warns(PolyindexWarning, match=r"left out \(1\): Q2"):
        report = evaluate(tunes_index, None, ONE[1], compare={"q2": {"p2.mid": 1}, "Q2": {"p3.mid": 1}})
    assert report[0].mrr == 1


def test_a_dataframe_is_not_taken_for_the_names_of_runs(tunes_index):
    with pytest.raises(InputError, match="this DataFrame"):
        evaluate(tunes_index, *ONE, compare=pd.DataFrame({"qid": ["q2"]}))
