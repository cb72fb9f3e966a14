import pytest

from polyindex import InputError
from polyindex.evaluation.queries import read_queries
from polyindex.evaluation.trec import read_qrels
from tests.music import tune, write_midi


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "q1 0 a,%20b.mid 1\nq2 0 c.mid 0\n",
        "\ufeffq1 Q0 a,%20b.mid 1\r\n\r\n  q2  0  c.mid  0  ",
        "Qrels for 2024\n# a remark\nq1 0 a, b.mid 1.0\nq2\t0\tc.mid\t0\n",
        "Qrels for trial 2024\nq1 0 a,%20b.mid 1\nq2 0 c.mid 0\n",
        "query iter doc rel\nq1 0 a,%20b.mid 1\nq2 0 c.mid 0\nq2 0 c.mid 0\n",
        '"q1 0 a,%20b.mid 1",,\nq2 0 c.mid 0,,\n',
        "q1\t0\ta, b.mid\t1\nq2\t0\tc.mid\t0\n",
        'q1,0,"a, b.mid",1\n,,,\nq2,0,c.mid,0\n',
        "My qrels;;;;\n;q1;0;a, b.mid;1,0\n;q2;0;c.mid;0\n",
        "q1;a, b.mid;1\nq2;c.mid;0\n",
        "q1 a,%20b.mid 1\nq2 c.mid 0\n",
        "Relevance;Piece ID;QUERY;Remark\n1;a, b.mid;q1;fine\n0;c.mid;q2;\n",
    ],
)
def test_qrels_however_they_were_saved(saved, text):
    assert read_qrels(saved(text)) == {"q1": {"a, b.mid": 1}, "q2": {"c.mid": 0}}


@pytest.mark.parametrize("text", ["query,piece\nq1,a b.mid\n", "Answers\nPiece;Query;\na b.mid;q1;\n"])
def test_a_list_of_answers_needs_no_grades(saved, text):
    assert read_qrels(saved(text)) == {"q1": {"a b.mid": 1}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no judgements"),
        ("q1 0 a.mid 1\nq2 0 b.mid\n", "line 2"),
        ("q1 0 a.mid yes\nq2 0 b.mid 1\n", "line 1"),
        ("q1,0,a.mid,1\nq2,0,b.mid,\n", "line 2"),
        ("q1 0 a.mid 1\nq1 0 a.mid 0\n", "another grade"),
        ("q1 Q0 a.mid 1 0.93 polyindex\n", "line 1"),
    ],
)
def test_bad_qrels_name_the_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_qrels(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        '{"id": "1", "query": "C D"}\n{"id": "b", "notes": [[0, 60]]}\n',
        '\ufeffMy queries\r\n\r\n{"ID": 1, "Query": "C D"}\r\n# more\r\n{"id": "b ", "NOTES": [[0, 60]]}',
        '[\n {\n  "id": "1",\n  "query": "C D"\n },\n {"id": "b", "notes": [[0, 60]], "query": null}\n]',
    ],
)
def test_queries_however_they_were_saved(saved, text):
    assert read_queries(saved(text)) == {"1": "C D", "b": [[0, 60]]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("q1 0 a.mid 1\n", "no queries"),
        ('\n{"id": "a", "query": "C"}\n{"id": "b", "query": "C"\n', "line 3: not valid JSON"),
        ('"id": "a", "query": "C"}\n{"id": "b", "query": "C"}\n', "line 1"),
        ('{"query": "C"}', "no id"),
        ('{"id": "a"}', "'notes' or 'query'"),
        ('{"id": "a", "query": "C"}\n{"id": "a", "query": "D"}', "line 2: another query"),
    ],
)
def test_bad_queries_name_the_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_queries(saved(text))


def test_music_files_as_queries(tmp_path, saved):
    first, second = (write_midi(tmp_path / name, tune(0)) for name in ("q.1.MID", "more/q2.midi"))
    write_midi(tmp_path / "__MACOSX/._q.1.MID", tune(0))
    assert read_queries(tmp_path) == {"q.1": first, "more/q2": second}
    assert read_queries(saved('{"id": "a", "query": "more/q2.midi"}')) == {"a": second}
