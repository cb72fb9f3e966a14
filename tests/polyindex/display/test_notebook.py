import pickle
from dataclasses import asdict
from xml.etree import ElementTree

import pytest

import polyindex
from tests.music import tune, write_midi
from tests.polyindex.web.collection import MARKUP, THEME, rondo, to_text


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    write_midi(folder / "music/a&b.mid", rondo(), title=MARKUP)
    with polyindex.Index.create(folder / "ix") as index:
        index.add(folder / "music", jobs=1)
        yield index


def rows_shown(result):
    """Each row's cells by their heading. Parsing fails if any text has become markup."""
    heading, *rows = ElementTree.fromstring(result._repr_html_()).iter("tr")
    return [{name.text: cell for name, cell in zip(heading, row, strict=True)} for row in rows]


def marked(cell, mark):
    notes = cell.iterfind(".//{*}g[@data-index]")
    return {int(note.get("data-index")) for note in notes if mark in note.get("class").split()}


def test_hits_show_their_titles_as_text_and_their_notes(index):
    hits = index.search(to_text(THEME))
    for result in (hits, hits[0]):
        [row] = rows_shown(result)
        assert (row["id"].text, row["title"].text) == ("a&b.mid", MARKUP)
        assert len(marked(row["notes"], "matched")) == len(THEME)


def test_no_hits_show_the_remark(index):
    assert "Nothing passes the filter" in index.search(to_text(THEME), where="title:absent")._repr_html_()


def test_patterns_show_their_occurrences(index):
    stored, found = index.patterns(), polyindex.discover(rondo())
    for patterns in (stored, found):
        for result in (patterns, patterns[0]):
            _line, *boxes = rows_shown(result)[0]["occurrences"].findall("svg/rect")
            assert len(boxes) == len(patterns[0].occurrences) > 1
        assert marked(rows_shown(patterns)[0]["notes"], "note") <= set(patterns[0].indices)
        assert len(marked(rows_shown(patterns)[0]["notes"], "note")) > 3
    assert len(rows_shown(found)) == len(found)


def test_pieces_show_as_a_table(index):
    assert [row["notes"].text for row in rows_shown(index.pieces())] == ["100"]


def test_a_wrong_note_is_marked(index):
    wrong = [(onset, pitch + (place == 9), length) for place, (onset, pitch, length) in enumerate(THEME)]
    hits = index.search(to_text(wrong))
    assert hits[0].altered == [9]
    assert marked(rows_shown(hits[0])[0]["notes"], "wrong") == {hits[0].indices[9]}


def test_occurrences_are_engraved(index):
    found = index.find(to_text(THEME))
    assert [marked(row["notes"], "matched") for row in rows_shown(found)] == [set(at.indices) for at in found]


def test_a_hit_whose_piece_has_changed_shows_only_its_own_notes(tmp_path):
    write_midi(tmp_path / "music/a.mid", rondo())
    with polyindex.Index.create(tmp_path / "ix") as index:
        index.add(tmp_path / "music", patterns=False, jobs=1)
        hit = pickle.loads(pickle.dumps(index.search(to_text(THEME))[0]))
        assert "_origin" not in vars(hit) | asdict(hit) | hit.to_dict()
        write_midi(tmp_path / "music/a.mid", tune(7, 120))
        index.add(tmp_path / "music", patterns=False, jobs=1)
        assert len(rows_shown(hit)[0]["notes"].findall("svg/rect")) == len(THEME)
        with pytest.raises(polyindex.InputError, match="has changed"):
            index.engrave(hit)
