import csv
import json
import re

import numpy as np
import pytest
from lxml import html

import polyindex
from corpus_tools.melody import read_melody
from polyindex.catalogue.windows import likely_holders, piece_windows, windows_of
from polyindex.engraving.compact import compact_svg
from polyindex.patterns.statements import THEME_KINDS
from tests.music import line, moved, notes_of, tune, write_midi
from tests.polyindex.indexing.building import command
from tests.polyindex.web.collection import MARKUP, THEME, rondo


def joined(*parts):
    rows = []
    for part in parts:
        rows += moved(part, start=rows[-1][0] + rows[-1][2] if rows else 0)
    return rows


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """A rondo and a version of it, two versions of a piece that quotes its theme once, and a stranger."""
    folder = tmp_path_factory.mktemp("catalogue")
    quoting = joined(tune(1, 90), moved(THEME, -5, 1.5), tune(2, 90))
    write_midi(folder / "music/a.mid", rondo(), title=MARKUP)
    write_midi(folder / "music/b.mid", moved(rondo(), 2, 1.25)[:-1])
    write_midi(folder / "music/quote.mid", quoting, title="=Quotation")
    write_midi(folder / "music/quote2.mid", moved(quoting, 1)[:-9])
    write_midi(folder / "music/stranger.mid", joined(tune(5, 20), tune(6, 20), tune(5, 20)))
    with polyindex.Index.create(folder / "ix") as index:
        index.add(folder / "music", jobs=1)
        yield index


@pytest.fixture(scope="module")
def catalogue(index):
    return index.catalogue(jobs=1)


def test_every_piece_has_its_stored_themes_and_their_places(index, catalogue):
    assert [(entry.number, entry.id) for entry in catalogue] == [
        (n, p.id) for n, p in enumerate(index.pieces(), 1)
    ]
    stored = [pattern for pattern in index.patterns() if pattern.kind in THEME_KINDS]
    themes = [theme for entry in catalogue for theme in entry.themes]
    assert [theme.id for theme in themes] == [pattern.id for pattern in stored] != []
    for theme, pattern in zip(themes, stored, strict=True):
        places = sorted((at.start, at.bar) for at in pattern.occurrences)
        assert [(at.start, at.bar) for at in theme.statements] == places
        incipit = read_melody(theme.incipit).notes.pitch.tolist()
        assert incipit == [note.pitch for note in pattern.notes[: len(incipit)]]


def test_a_quotation_is_listed_once_and_versions_never(catalogue):
    a, b, _, quote2, stranger = catalogue
    assert (a.version_of, b.version_of, quote2.version_of) == (None, "a.mid", "quote.mid")
    for entry, shift in ((a, -5), (b, -7)):
        [found] = entry.themes[0].recurrences
        assert (found.piece, found.transposition) == ("quote.mid", shift)
        assert found.start == pytest.approx(tune(1, 90)[-1][0], abs=3)
    assert not any(theme.recurrences for theme in stranger.themes)


def test_a_filter_also_limits_the_other_works(index):
    [entry] = index.catalogue(where="id:a.mid", jobs=1)
    assert entry.themes[0].recurrences == []
    with pytest.raises(polyindex.InputError, match="nothing passes"):
        index.catalogue(where="title:absent")


def test_the_page_has_an_incipit_for_each_theme_and_its_links_lead_somewhere(catalogue):
    page = html.fromstring(catalogue.to_html())
    assert [len(article.findall(".//svg")) for article in page.iter("article")] == [
        len(e.themes) for e in catalogue
    ]
    assert page.find(".//h2").text_content() == f"1 {MARKUP}"
    assert {link[1:] for link in page.xpath("//a/@href")} <= set(page.xpath("//@id"))
    [borrowing] = page.xpath("//*[@id='recurring']/following::figcaption")
    assert "no. 3 =Quotation, bar" in borrowing.text_content()


def test_a_compact_drawing_has_every_symbol_of_the_full_one():
    engraving = polyindex.engrave("C4:1.5 D#4:0.5 r:1 E4:1/3 F4:1/3 G4:1/3 A4:2.5 Bb4:0.25 C5:0.25")
    full, compact = engraving.svg(None), html.fromstring(compact_svg(engraving))
    symbols = sorted(chr(int(code, 16)) for code in re.findall(r'href="#glyph-(\w+)', full))
    assert sorted("".join(compact.xpath("text/text()"))) == symbols
    drawn = len(re.findall(r"<(?:path|polygon|polyline|ellipse) stroke", full))
    assert sum(path.count("M") for path in compact.xpath("path/@d")) == drawn


def test_scales_and_tremolos_suggest_no_holders():
    lines = [notes_of(rows) for rows in (THEME, line(range(50, 70)), line([60, 64] * 10))]
    themes = [windows_of(notes, np.arange(20)) for notes in lines]
    band = notes_of([*moved(THEME, -30, 2), *tune(3, 40)], track=[0] * 20 + [1] * 40)
    holders = likely_holders(themes, [piece_windows(notes, []) for notes in (*lines, band)])
    assert [sorted(own) for own in holders] == [[0, 3], [], []]


def test_the_command_writes_both_files_and_replaces_none(index, catalogue, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "catalogue.csv").write_text("mine")
    assert command("catalogue", "--index", index.path, "--jobs", 1).exit_code == 0
    assert (tmp_path / "catalogue.csv").read_text() == "mine"
    assert (tmp_path / "catalogue-2.html").read_text("utf-8") == catalogue.to_html()
    rows = list(csv.DictReader((tmp_path / "catalogue-2.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == sum(len(entry.themes) or 1 for entry in catalogue)
    assert rows[0]["recurs_in"].startswith("quote.mid at ")
    assert "'=Quotation" in [row["title"] for row in rows]
    assert (
        json.loads(command("catalogue", "--index", index.path, "--jobs", 1, "--json").stdout)
        == catalogue.to_list()
    )


def test_pieces_that_await_discovery_are_not_passed_over_in_silence(tmp_path):
    write_midi(tmp_path / "one/a.mid", rondo())
    write_midi(tmp_path / "two/b.mid", tune(1))
    with polyindex.Index.create(tmp_path / "ix") as index:
        index.add(tmp_path / "one", jobs=1)
        index.add(tmp_path / "two", patterns=False, jobs=1)
        assert "1 piece(s) are not in the index yet" in index.catalogue(jobs=1).remarks[0]
        with pytest.raises(polyindex.InputError, match="no patterns"):
            index.catalogue(where="id:*b.mid")
