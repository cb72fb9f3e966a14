import json
import shlex

import pytest
from typer.testing import CliRunner

from polyindex import InputError, demo
from polyindex.cli import app


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def command(tunes_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLYINDEX", str(tunes_index.path))
    run("make-queries", "set", "--count", 15)
    return ["evaluate", "--queries", "set/queries.jsonl", "--qrels", "set/qrels.txt"]


def test_made_queries_are_evaluated_and_saved(command, tmp_path):
    outputs = ["--run", "out/run.txt", "--report", "out/r.html", "--csv", "out/r.csv"]
    melody, nested = json.loads(
        run(*command, "--method", "melody", "--method", "nested:all", *outputs, "--json")
    )
    assert (melody["queries"], melody["weighted_precision_at_15"], nested["words"]) == (15, 1, "all")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"run.melody.txt", "run.nested-all.txt", "r.html", "r.csv"}
    assert " Q0 copy%20100%25.mid " in (tmp_path / "out/run.melody.txt").read_text("utf-8")
    assert run(*command, "--per-query").count("\nmelody  q") == 15


def test_users_files_are_never_replaced(command, tmp_path):
    before = [path.read_bytes() for path in sorted((tmp_path / "set").iterdir())]
    for words in (
        ["make-queries", "set"],
        ["make-queries", "set/queries.jsonl"],
        ["demo", "set"],
        [*command, "--run", "set/qrels.txt"],
        [*command, "--report", "set/../set/queries.jsonl"],
        [*command, "--report", "same", "--csv", "same"],
    ):
        with pytest.raises(InputError, match="give"):
            run(*words)
    assert before == [path.read_bytes() for path in sorted((tmp_path / "set").iterdir())]


def test_the_demo_finds_its_tunes(tmp_path):
    printed = run("demo", tmp_path)
    assert f"Indexed {len(demo.PIECES)} pieces" in printed
    first_hits = [line for line in printed.splitlines() if line.startswith("1 ")]
    pieces = ("o-haupt/", "verdi/", "ein-feste-burg/", "jesu-meine-freude/", "o-haupt/", "sonata-k545")
    for line, piece in zip(first_hits, pieces, strict=True):
        assert piece in line
        assert "?" not in line
    assert printed.count("polonaise-op1-2.mxl") == 1
    assert "melody" in (tmp_path / "report.html").read_text("utf-8")


def test_an_output_under_a_file_is_refused_before_the_work(command, tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="out is a file"):
        run(*command, "--report", "out/r.html")


def test_the_command_that_make_queries_suggests_runs_on_a_paper_index(tunes_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(
        "index", tunes_index.path.with_name("music"), "--index", "paper ix", "--profile", "paper", "--jobs", 1
    )
    suggested = run("make-queries", "set", "--index", "paper ix", "--count", 5).splitlines()[-1]
    assert "\nnested " in run(*shlex.split(suggested)[1:])
    both = ["--method", "mod6@paper ix", "--method", f"mod6@{tunes_index.path}", "--run", "run.txt", "--json"]
    paper, other = json.loads(
        run("evaluate", "--queries", "set/queries.jsonl", "--qrels", "set/qrels.txt", *both)
    )
    assert (paper["index"], other["index"]) == ([str(tmp_path / "paper ix")], [str(tunes_index.path)])
    assert paper["mrr"] == other["mrr"] > 0
    assert (tmp_path / "run.mod6-paper-ix.txt").exists()


def test_a_saved_run_compares_equal_to_its_method(command):
    run(*command, "--method", "nested", "--run", "mine.txt")
    nested, saved = json.loads(run(*command, "--method", "nested", "--compare", "mine.txt", "--json"))
    assert (saved["method"], saved["median_ms"], saved["intervals"]) == (
        "mine.txt",
        None,
        nested["intervals"],
    )
    assert set(saved["p_values"].values()) == {1}
    assert [each["method"] for each in json.loads(run(*command, "--compare", "mine.txt", "--json"))] == [
        "melody",
        "mine.txt",
    ]
    assert "\nmine.txt " in run("evaluate", "--qrels", "set/qrels.txt", "--compare", "mine.txt")
    with pytest.raises(InputError, match=r"would change mine\.txt"):
        run(*command, "--compare", "mine.txt", "--csv", "mine.txt")
