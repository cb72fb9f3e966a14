import csv
import io
import pickle
import shutil
import unicodedata

import pytest

import polyindex
from polyindex import InputError, PolyindexWarning, StoreError, evaluate
from polyindex.evaluation import running
from tests.music import moved, tune

QUERIES = {f"q{seed}": moved(tune(seed, 60)[5:19], 3, 1.2) for seed in range(12)}
QRELS = {f"q{seed}": {f"p{seed}.mid": 1} for seed in range(12)}
QRELS["q0"] |= {"copy 100%.mid": 1, "=Étude.mid": 2}
QRELS["q1"] |= {"v1.mid": 1, "p5.mid": 0}
METHODS = ["melody", "nested", "nested:all"]


def test_methods_side_by_side(tunes_index):
    report = evaluate(tunes_index, QUERIES, QRELS, methods=METHODS)
    assert (report.mrr, report.weighted_precision_at_15) == (1, 1)
    assert report.precision_at_15 == pytest.approx(15 / 12 / 15)
    hits = tunes_index.search(QUERIES["q3"], method="nested", words="all")
    assert report["nested:all"].rows[3].hits == [(hit.id, hit.score) for hit in hits]
    assert report["nested"].rows[3].hits != report["nested:all"].rows[3].hits
    assert [each["baseline"] for each in report.to_list()] == [None, "melody", "melody"]
    assert "against melody" in str(report)


def test_options_reach_the_search(tunes_index):
    (result,) = evaluate(tunes_index, QUERIES, QRELS, method="Melody", match="pitch", where="path:p3.mid")
    assert result.rows[3].hits == [("p3.mid", tunes_index.search(QUERIES["q3"], match="pitch")[0].score)]
    assert result.mrr == 1 / 12


def test_a_query_that_cannot_be_run_counts_zero(tunes_index):
    with pytest.warns(PolyindexWarning, match="cannot run q2"):
        report = evaluate(tunes_index, QUERIES | {"q2": "H9 what"}, QRELS)
    assert (report.mrr, report[0].failed) == (11 / 12, 1)


def test_what_does_not_match_is_reported_and_left_out(tunes_index):
    queries = {name: QUERIES[name] for name in ("q2", "q3", "q4")}
    qrels = {"q2": {"p2.mid": 1, "gone.mid": 1}, "q3": {"lost.mid": 1}, "q9": {"p9.mid": 1}}
    with pytest.warns(PolyindexWarning) as caught:
        report = evaluate(tunes_index, queries, qrels)
    assert [str(warning.message) for warning in caught] == report.warnings
    assert (len(report.warnings), report.weighted_precision_at_15) == (4, 1)
    assert report.left_out == {
        "missing_pieces": ["gone.mid", "lost.mid"],
        "queries_without_pieces": ["q3"],
        "queries_without_qrels": ["q4"],
        "qrels_without_queries": ["q9"],
    }


def test_ids_may_be_spelled_loosely(tunes_index):
    qrels = {"Q0": {".\\P0.MID": 1, unicodedata.normalize("NFD", "=Étude.mid"): 1}}
    assert evaluate(tunes_index, {"q0": QUERIES["q0"]}, qrels)[0].rows[0].relevant == {"p0.mid", "=Étude.mid"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"method": "best"}, "no method 'best'"),
        ({"method": "nested:pitch"}, "nested:all"),
        ({"method": "nested", "match": "pitch"}, "uses match 'pitch'"),
        ({"match": "shape"}, "no match 'shape'"),
        ({"method": "patterns"}, "no patterns"),
        ({"where": "colour:red"}, "colour"),
        ({"queries": None}, "needs queries"),
        ({"queries": "nowhere.jsonl"}, "no such file"),
        ({"qrels": {"other": {"p0.mid": 1}}}, "share no id"),
        ({"qrels": {"q0": {"music/p0.mid": 1}}}, "inside the indexed folder"),
        ({"qrels": {"q0": {"p0.mid": 0}}}, "no piece relevant"),
    ],
)
def test_mistakes_stop_the_run(tunes_index, changes, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(tunes_index, **({"queries": QUERIES, "qrels": QRELS} | changes))


def test_similar_takes_its_queries_from_the_qrels(tunes_index):
    report = evaluate(tunes_index, None, {"p1.mid": {"v1.mid": 1, "p1.mid": 1}}, method="similar")
    assert report[0].rows[0].relevant == {"v1.mid"}
    assert report.mrr == 1


def test_a_small_job_starts_no_process(tunes_index, monkeypatch):
    monkeypatch.setattr("loky.ProcessPoolExecutor", None)
    monkeypatch.setattr(running, "_WORTH_SHARING", float("inf"))
    assert evaluate(tunes_index, QUERIES, QRELS, methods=["melody", "sum"], jobs=2).mrr == 1


def test_processes_and_dask_give_the_local_result(tunes_index, monkeypatch):
    from distributed import LocalCluster

    def runs(**options):
        return [r.to_run() for r in evaluate(tunes_index, QUERIES, QRELS, methods=METHODS, **options)]

    expected = runs(jobs=1)
    monkeypatch.setattr(running, "_WORTH_SHARING", 0)
    assert runs(jobs=2) == expected
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert runs(scheduler=cluster.scheduler_address) == expected


def test_a_worker_refuses_another_commit(tunes_index, tmp_path):
    with polyindex.Index.open(shutil.copytree(tunes_index.path, tmp_path / "ix")) as index:
        sent = pickle.dumps(index)
        index.remove("p0.mid")
    with pytest.raises(StoreError, match="changed"):
        len(pickle.loads(sent))


def test_the_page_engraves_a_query_and_its_hit(tunes_index):
    page = evaluate(tunes_index, {"q3": QUERIES["q3"]}, {"q3": QRELS["q3"]}).to_html()
    assert page.count('class="engraving"') == 2
    assert page.count('class="matched note"') >= len(QUERIES["q3"])


def test_users_text_stays_text_and_failures_come_first(tunes_index):
    queries = {"=1+1": QUERIES["q2"], "<script>": QUERIES["q3"]}
    report = evaluate(tunes_index, queries, {"=1+1": {"p2.mid": 1}, "<script>": {"=Étude.mid": 1}})
    assert [row["query"] for row in csv.DictReader(io.StringIO(report.to_csv()))] == ["'=1+1", "<script>"]
    for page in (report.to_html(), report._repr_html_()):
        assert not any(outside in page for outside in ("<script", "http:", "https:", "src=", "url("))
        assert page.index("&lt;script&gt;") < page.index("=1+1")


@pytest.mark.parametrize(
    ("queries", "qrels"),
    [([tune(1)], QRELS), (QUERIES, {"q1": ["p1.mid"]}), ({1: tune(1)}, {1: {"p1.mid": 1}})],
)
def test_queries_and_qrels_of_another_shape_show_the_form(tunes_index, queries, qrels):
    with pytest.raises(InputError, match="give queries as"):
        evaluate(tunes_index, queries, qrels)
