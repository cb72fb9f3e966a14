"""Places in Chromium: every occurrence, a hit's other places, selections, versions and what is cut."""

import csv
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from lxml import etree
from playwright.sync_api import expect

from corpus_tools.reading import read_notes
from tests.music import tune, write_midi
from tests.polyindex.web.browsing import (
    LAPTOP,
    best,
    button,
    first_heard,
    is_painted,
    radio,
    select_stretch,
    visit,
)
from tests.polyindex.web.collection import COPIES, THEME, rondo, to_text


def download(page, within, name):
    with page.expect_download() as started:
        within.get_by_role("link", name=f"Download {name}").click()
    return started.value.path()


def test_every_occurrence_is_listed_counted_heard_and_downloaded(page, web_index):
    visit(page, "/", q="C4 D4 ? F4")
    expect(page.get_by_role("alert")).to_contain_text("only under “Every occurrence”")
    radio(page, "Every occurrence").check()
    page.get_by_label("Inversion", exact=True).check()
    found = list(web_index.find("C4 D4 ? F4", inversion=True))
    pieces = len({row.id for row in found})
    expect(page.locator("#summary h2")).to_have_text(f"{len(found)} occurrences in {pieces} pieces")
    expect(page.locator(".block")).to_have_text(["C", "D", "?", "F"])
    with download(page, page, "CSV").open(encoding="utf-8-sig") as file:
        assert [(row["id"], float(row["start"])) for row in csv.DictReader(file)] == [
            (r.id, r.start) for r in found
        ]
    button(page, "Next").click()
    expect(page.locator("tbody .id")).to_have_text([row.id for row in found[50:100]])
    page.locator("tbody button").first.click()
    assert first_heard(page) in web_index.notes(found[50].id).pitch
    page.get_by_label("Count by").select_option("transform")
    page.reload()
    inverted = sum(row.transform == "inversion" for row in found)
    expect(page.locator("tr", has_text="inversion").locator("td").nth(1)).to_have_text(str(inverted))
    page.go_back()
    page.locator("tbody a").first.click()
    expect(page.locator("#heading .id")).to_have_text(found[50].id)
    expect(page.locator("#matches")).to_contain_text("1 place")


def test_a_hits_other_places_are_stepped_through_heard_and_opened(page):
    visit(page, "/", q=to_text(THEME))
    expect(best(page)).to_contain_text("place 1 of 3")
    button(best(page), "Previous place").click()
    start = rondo()[80][0]
    expect(best(page)).to_contain_text(re.compile(rf"place 3 of 3.*bar {int(start / 2) + 1}", re.S))
    expect(best(page).locator(".matched").first).to_have_attribute("data-index", "80")
    button(best(page), "Alone").click()
    assert page.evaluate("heard")[0] == THEME[0][1]
    best(page).locator("a.title").click()
    expect(page.locator("#time")).to_contain_text(f"0:{int(start + 0.5):02d} /")


def test_a_download_and_the_other_places_mark_the_wrong_note(page):
    rows = list(THEME)
    rows[6] = (rows[6][0], rows[6][1] + 1, rows[6][2])
    visit(page, "/", q=to_text(rows))
    drawing = etree.parse(download(page, best(page), "SVG"))
    assert set(drawing.xpath("//*[@class='wrong note']/@data-index")) == {"6"}
    button(best(page), "Next place").click()
    expect(best(page).locator(".matched").first).to_have_attribute("data-index", "40")
    expect(best(page)).to_contain_text(re.compile(r"not? [A-G].*19 of 20 notes", re.S))


@pytest.mark.parametrize("piece", ["rondo.mid", f"copies/c{COPIES - 1}.mid", "p3.mid"])
def test_a_selection_comes_first_though_it_is_repeated_copied_or_full_of_chords(page, piece):
    visit(page, "/piece", id=piece)
    button(page, "Whole piece").click()
    select_stretch(page, 0.85, 0.99)
    page.keyboard.press("Enter")
    expect(best(page)).to_contain_text(re.compile(f"{piece}.*Source", re.S))
    selected = page.url.partition("#notes=")[2]
    page.reload()
    link = best(page).locator("a.title").get_attribute("href")
    assert parse_qs(urlsplit(link).fragment)["match"][0] == selected
    expect(page.locator(".hit .id", has_text=piece)).to_have_count(1)
    if piece == "rondo.mid":
        expect(best(page)).to_contain_text("place 3 of 3")


def test_a_long_selection_and_a_long_hit_say_what_is_cut(page):
    visit(page, "/piece", id="long.mid")
    expect(page.locator("#downloads")).to_contain_text("WAV, first 2 min")
    page.locator("#scroller").press("Shift+End")
    page.keyboard.press("Enter")
    expect(page.locator("#source")).to_contain_text(
        "260 notes of long.mid. The text has 200 of them. All are"
    )
    expect(best(page)).to_contain_text(re.compile(r"Only 0:40 of this passage's 2:\d\d.*the 260 notes", re.S))
    assert len(read_notes(download(page, best(page), "MIDI"))) == 260
    button(best(page), "Engrave all").click()
    expect(best(page).locator('.matched[data-index="259"]').first).to_be_attached()
    radio(page, "Roll").check()
    button(best(page), "Show all").click()
    expect(best(page).get_by_role("img", name="260 matched notes")).to_be_visible()


def test_every_version_is_listed(page):
    visit(page, "/piece", id="copies/c0.mid")
    expect(page.locator("#versions > .version")).to_have_count(COPIES - 1)


def test_a_replaced_piece_is_said_to_have_changed(page, web_index, music):
    def replace_by(rows):
        write_midi(music / "changing.mid", rows)
        web_index.add(music, jobs=1)

    visit(page, "/", q=to_text(tune(81, 40)[5:20]))
    best(page).locator("a.title").click()
    expect(page.locator("#matches")).to_contain_text("1 place")
    select_stretch(page, 0.2, 0.8)
    page.keyboard.press("Enter")
    expect(best(page)).to_contain_text("Source")
    searched = page.url
    page.go_back()
    expect(page.locator("#matches")).to_contain_text("1 place")
    select_stretch(page, 0.2, 0.8)
    replace_by(tune(84, 41))
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("changing.mid has changed")
    page.reload()
    expect(page.locator("#heading")).to_contain_text("has changed since the link")
    assert not is_painted(page, page.locator(".pane canvas"), "--lit")
    page.goto(searched)
    expect(page.locator("#results")).to_contain_text("The piece has changed")
    expect(page.locator(".hit .source")).to_have_count(0)


@pytest.mark.parametrize("page", [LAPTOP], indirect=True)
def test_a_chosen_passage_plays_in_view_with_its_clock_and_is_the_one_that_opens(page, web_index):
    [version] = [each for each in web_index.similar("medley.mid") if each.id == "long.mid"]
    passage = min(version.passages, key=lambda passage: passage.end - passage.start)
    assert passage.start != version.start
    visit(page, "/piece", id="medley.mid")
    lane = page.locator(".version", has_text="long.mid")
    span = lane.locator(".span").nth(version.passages.index(passage))
    span.evaluate("(span) => span.scrollIntoView({ block: 'end' })")
    span.click()
    expect(page.locator(".pane")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#time")).not_to_have_text(page.locator("#time").inner_text())
    lane.locator("a.title").click()
    expect(page.locator("h1")).to_have_text("long")
    expect(page.locator("#time")).to_contain_text(f"0:{int(passage.start + 0.5):02d} /")


def test_a_piece_without_a_title_is_headed_by_its_folders(page):
    visit(page, "/", q=to_text(tune(82, 40)[:14]))
    best(page).locator("a.title").click()
    expect(page.locator("h1")).to_have_text(re.compile("Bach . Fugue . bwv 846 . Shi05M"))


def test_the_api_form_sends_several_values(page):
    page.goto("/docs")
    form = page.locator("details", has_text="/api/excerpt")
    form.locator("summary").click()
    for name, value in {"id": "p0.mid", "highlight": "3, 4 9", "alone": "true"}.items():
        form.get_by_label(name, exact=True).fill(value)
    with page.expect_download() as started:
        button(form, "Try it").click()
    assert len(read_notes(started.value.path())) == 3
