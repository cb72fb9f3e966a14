"""The query's state in Chromium: Undo, the address, the history, and the ways to write notes."""

import re

import pytest
from playwright.sync_api import expect

from tests.music import moved, tune, write_midi
from tests.polyindex.web.browsing import (
    LAPTOP,
    best,
    box,
    button,
    drag,
    middle,
    radio,
    send_midi,
    settle,
    visit,
)
from tests.polyindex.web.collection import QUERY, THEME, to_text

OTHER = to_text(tune(4, 60)[10:22])


def play(page, letters):
    for letter in letters:
        page.keyboard.press(letter)


def test_undo_takes_back_a_drag_a_deletion_and_clear(page):
    visit(page, "/", q="C4 E4 G4 C5")
    expect(button(page, "Undo")).to_be_disabled()
    expect(page.locator(".block")).to_have_count(4)
    x, y = middle(page.locator(".block").nth(1))
    drag(page, (x, y), (x, y + 6))
    expect(box(page)).to_have_value("C4 D4 G4 C5")
    page.keyboard.press("Delete")
    button(page, "Clear").click()
    expect(box(page)).to_have_value("")
    button(page, "Undo").click()
    expect(box(page)).to_have_value("C4 G4 C5")
    page.keyboard.press("Control+z")
    expect(box(page)).to_have_value("C4 D4 G4 C5")
    box(page).press("Control+z")
    expect(page.locator(".block")).to_have_text(["C", "E", "G", "C"])
    page.keyboard.press("Control+Shift+z")
    expect(box(page)).to_have_value("C4 D4 G4 C5")


def test_typing_is_undone_by_the_word(page):
    page.goto("/")
    box(page).press_sequentially("C#4:2 Eb4:1")
    page.keyboard.press("Control+z")
    expect(box(page)).to_have_value("C#4:2")


def test_enter_searches_and_letters_play_whatever_was_used_last(page):
    visit(page, "/", q=QUERY)
    for name, letters, text in (("Clear", "asdfg", "C4 D4 E4 F4 G4"), ("Undo", "", "C4 D4 E4 F4")):
        button(page, name).click()
        play(page, [*letters, "Enter"])
        expect(page.locator(".read-as")).to_have_text(f"Read as {text}")
        expect(box(page)).to_have_value(text)
    page.get_by_label("Method").focus()
    page.get_by_label("Method").select_option("nested")
    play(page, "sa")  # the first letters of Sum and And
    expect(box(page)).to_have_value("C4 D4 E4 F4 D4 C4")
    expect(page.get_by_label("Method")).to_have_value("nested")


def test_guessed_lengths_are_not_searched_for_until_the_user_vouches_for_them(page):
    visit(page, "/", q=re.sub(r":\S+", "", QUERY))
    page.locator(".block").nth(2).click()
    page.keyboard.press("+")
    expect(page.get_by_text("only guesses")).to_be_visible()
    page.reload()
    expect(radio(page, "Pitch")).to_be_checked()
    expect(best(page)).to_contain_text(re.compile(r"p0\.mid.*12 of 12 notes"))
    expect(best(page)).not_to_contain_text("tempo")
    radio(page, "Both").check()
    expect(best(page)).to_contain_text("tempo")
    button(page, "C4").click()  # it has no length of its own
    expect(radio(page, "Pitch")).to_be_checked()
    button(page, "Undo").click()
    expect(radio(page, "Both")).to_be_checked()


def test_each_kind_of_query_keeps_its_text_through_a_reload(page):
    visit(page, "/", q="K:F ABcd efga", notation="abc")
    radio(page, "Structured").check()
    expect(box(page)).to_have_value(re.compile(r"^#sum\("))
    box(page).fill("#exact(C4 D4 E4)")
    box(page).press("Enter")
    page.reload()
    radio(page, "Melody").check()
    expect(box(page)).to_have_value("K:F ABcd efga")
    expect(page.get_by_label("Typed as")).to_have_value("abc")
    radio(page, "Structured").check()
    expect(box(page)).to_have_value("#exact(C4 D4 E4)")


def test_a_file_and_its_tracks_outlast_a_change_of_match_and_come_back_with_undo(page, tmp_path):
    path = write_midi(
        tmp_path / "two.mid", moved(tune(2, 60)[:14], 24), tune(3, 60)[:14], names=["High", "Low"]
    )
    page.goto("/")
    settle(page)
    page.locator("#file").set_input_files(path)
    tracks = page.get_by_label("Track", exact=True)
    tracks.select_option(label="Track 1 Low")
    expect(best(page)).to_contain_text("p3.mid")
    radio(page, "Pitch").check()
    button(page, "Clear").click()
    expect(tracks).to_be_hidden()
    button(page, "Undo").click()
    tracks.select_option(label="Track 0 High")
    expect(best(page)).to_contain_text("p2.mid")
    expect(page.locator("#source")).to_contain_text("two.mid")


def test_back_returns_to_each_search_that_ran_by_itself_and_to_its_scroll_position(page):
    page.goto("/")
    box(page).fill(QUERY)
    expect(best(page)).to_contain_text("p0.mid")
    ninth = page.locator(".hit").nth(8)
    radio(page, "Roll").check()  # so that the cards' heights are known at once
    ninth.evaluate("(card) => card.scrollIntoView()")
    expect(ninth.locator("h3")).to_be_in_viewport()
    page.evaluate("localStorage.view = 'staff'")  # after the second return, the cards grow
    box(page).fill(OTHER)
    expect(best(page)).to_contain_text("p4.mid")
    expect(best(page)).to_be_in_viewport()
    for leave in (lambda: None, lambda: (ninth.locator("a.title").click(), page.wait_for_url("**/piece?*"))):
        leave()
        page.go_back()
        expect(box(page)).to_have_value(QUERY)
        expect(best(page)).to_contain_text("p0.mid")
        expect(ninth.locator("h3")).to_be_in_viewport()
        expect(page.locator(".hit").nth(6)).not_to_be_in_viewport()


def test_a_short_query_drops_the_last_hits_and_leaves_no_step_in_the_history(page):
    visit(page, "/", q=QUERY)
    expect(best(page)).to_be_visible()
    box(page).fill("C D E F")
    expect(page.locator("#results")).to_have_text(re.compile("^The search runs by itself from 5 notes"))
    expect(page).to_have_url(re.compile(r"\?q=C\+D\+E\+F$"))
    box(page).fill(OTHER)
    expect(best(page)).to_contain_text("p4.mid")
    page.go_back()
    expect(box(page)).to_have_value(QUERY)


def clear_with_its_cross(page, field):
    field.click()
    x, y, width, height = field.bounding_box().values()
    page.mouse.click(x + width - 18, y + height / 2)


def test_the_filters_cross_clears_it_and_its_fields_are_offered(page):
    visit(page, "/", q=QUERY, where="id:p4.mid")
    expect(page.locator(".hit")).to_have_count(1)
    clear_with_its_cross(page, page.get_by_label("Filter"))
    expect(best(page)).to_contain_text("p0.mid")
    button(page, "title:").click()
    page.keyboard.type("p5\n")
    expect(page.locator(".hit .id")).to_have_text(["p5.mid"])

    visit(page, "/pieces", where="rondo")
    expect(page.locator("tbody tr")).to_have_count(1)
    clear_with_its_cross(page, page.get_by_role("searchbox"))
    expect(page.locator("tbody tr")).to_have_count(24)


def test_a_chip_joins_the_typed_filter(page):
    page.goto("/pieces")
    button(page, "path:").click()
    page.keyboard.type("l*")
    page.get_by_role("link", name="Under a minute").click()
    expect(page.get_by_role("searchbox")).to_have_value("path:l* seconds:<60")
    page.get_by_role("link", name="Under a minute").click()
    expect(page.locator("tbody .id")).to_have_text(["late.mid", "long.mid"])


@pytest.mark.parametrize("page", [LAPTOP], indirect=True)
def test_an_error_is_in_view_and_goes_with_its_cause(page):
    visit(page, "/", q=QUERY)
    page.locator(".hit").last.scroll_into_view_if_needed()
    page.locator("#file").set_input_files({"name": "list.mid", "mimeType": "audio/midi", "buffer": b"text"})
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    box(page).fill("#band(#tune(C D E F #exact(G A B))")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"never closed.*The form is #tune", re.S))
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    box(page).fill("C D")
    assert page.get_by_role("alert").is_hidden()


def test_chords_are_played_together_or_with_shift_and_searched_whole(page):
    page.goto("/")
    send_midi(page, [(0, 64, 80), (20, 60, 80), (30, 67, 80), (300, 60, 0), (300, 64, 0), (300, 67, 0)])
    play(page, ["s", "Shift+f"])
    button(page, "B4").click(modifiers=["Shift"])
    expect(box(page)).to_have_value("[C4 E4 G4] [D4 F4 B4]")
    expect(page.get_by_text("all 6 notes as a passage. For a melody, tick “Top line only”")).to_be_visible()
    box(page).fill("[C4 E4 G4] [D4 F4 B4] C5 D5")
    page.get_by_label("Top line only").check()
    expect(page.locator(".read-as")).to_have_text("Read as G4 B4 C5 D5")


def test_a_parsons_code_is_drawn_without_note_names(page):
    visit(page, "/", q="*UDR", match="contour", list="every")
    expect(page.locator(".block")).to_have_text([""] * 4)


def test_the_query_hits_and_themes_are_engraved_and_the_switch_is_remembered(page):
    rows = list(THEME[:14])
    rows[6] = (rows[6][0], rows[6][1] + 1, rows[6][2])
    visit(page, "/", q=to_text(rows))
    expect(page.locator("#editor .engraving")).to_be_visible()
    expect(best(page).locator(".note.wrong").first).to_have_css("fill", "rgb(208, 57, 43)")
    marked = (
        best(page).locator(".note.matched").evaluate_all("(all) => all.map((note) => +note.dataset.index)")
    )
    assert set(marked) == set(range(14)) - {6}
    button(best(page), "Alone").click()
    expect(best(page).locator(".sounding").first).to_be_visible()
    best(page).get_by_role("link", name=re.compile(r"^theme \d")).click()
    expect(page.locator(".pattern .engraving").first).to_be_visible()
    radio(page, "Roll").check()
    expect(page.locator(".pattern .engraving").first).to_be_hidden()
    visit(page, "/", q=QUERY)
    expect(best(page).locator("canvas")).to_be_visible()
    expect(page.locator(".block")).to_have_count(12)
    assert radio(page, "Roll").is_checked()
    assert page.locator(".engraving").count() == 0


def test_more_hits_join_the_list_without_moving_it(page):
    visit(page, "/", q=QUERY)
    button(page, "Show more").scroll_into_view_if_needed()
    last = page.locator(".hit").nth(14)
    expect(last.locator(".engraving")).to_be_visible()
    button(page, "Show more").click()
    expect(page.locator(".hit").nth(15)).to_be_attached()
    expect(last).to_be_in_viewport()
