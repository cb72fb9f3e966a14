"""The page in real Chromium."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from corpus_tools.reading import read_notes
from tests.music import moved, tune, write_midi
from tests.polyindex.web.browsing import best, box, button, is_painted, radio, send_midi, visit
from tests.polyindex.web.collection import MARKUP, ODD_ID, QUERY, THEME, to_text


def test_a_typed_tune_is_found_drawn_heard_and_downloaded(page):
    page.goto("/")
    rows = moved(tune(0, 60)[20:36], -2)
    rows[6] = (rows[6][0], rows[6][1] + 1, rows[6][2])
    box(page).fill(to_text(rows))
    expect(best(page)).to_contain_text(re.compile(r"p0\.mid.*bar \d+.*Voice.*up a tone.*15 of 16 notes"))
    expect(page.locator(".block")).to_have_count(16)
    radio(page, "Roll").check()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert is_painted(page, best(page).locator("canvas"), "--lit")
        assert is_painted(page, best(page).locator("canvas"), "--missed")

    button(best(page), "Alone").click()
    expect(best(page).locator(".cursor")).to_be_visible()
    assert page.evaluate("heard")[:2] == [pitch + 2 for _, pitch, _ in rows[:2]]
    button(best(page), "In context").click()
    expect(button(best(page), "Alone")).to_have_attribute("aria-pressed", "false")
    assert min(page.evaluate("heard")) < 60  # the chords
    page.keyboard.press("Escape")
    expect(best(page).locator(".cursor")).to_be_hidden()

    with page.expect_download() as download:
        best(page).get_by_role("link", name="Download MIDI").click()
    assert download.value.suggested_filename == "p0.mid"
    assert "Match" in read_notes(download.value.path()).track_names


def test_the_address_holds_the_search_and_back_returns_to_the_last(page):
    visit(page, "/", q=QUERY, match="pitch")
    expect(best(page)).to_contain_text("p0.mid")
    expect(page.get_by_role("radio", name="Pitch")).to_be_checked()
    page.get_by_label("Filter").fill("id:p4.mid")
    page.keyboard.press("Enter")
    expect(page.locator(".hit .id")).to_have_text(["p4.mid"])
    page.reload()
    expect(page.locator(".hit .id")).to_have_text(["p4.mid"])
    page.go_back()
    expect(best(page)).to_contain_text("p0.mid")
    expect(page.get_by_label("Filter")).to_have_value("")


def test_notes_come_from_the_screen_the_keyboard_and_a_device(page):
    page.goto("/")
    button(page, "F#4").click()
    for key in "adxg":
        page.keyboard.press(key)
    expect(box(page)).to_have_value("F#4 C4 E4 G5")
    page.keyboard.press("Backspace")
    button(page, "MIDI").click()
    expect(page.locator("#midi")).to_have_text("Test keys")
    chord = [[0x91, 50, 80], [0x91, 57, 80], [0x91, 53, 80], [0x81, 50, 0], [0x91, 57, 0], [0xB1, 64, 127]]
    page.evaluate(
        "(messages) => messages.forEach((data) => device.onmidimessage({ data, timeStamp: 9e6 }))", chord
    )
    expect(box(page)).to_have_value("F#4 C4 E4 [D3 F3 A3]")
    assert page.evaluate("heard") == [66, 60, 64, 79, 50, 57, 53]


def test_rhythm_is_recorded_on_request(page):
    page.goto("/")
    page.get_by_label("Record rhythm").check()
    send_midi(page, [(0, 60, 80), (200, 60, 0), (250, 62, 80), (900, 62, 0), (1000, 64, 80), (2000, 64, 0)])
    expect(box(page)).to_have_value("C4:0.5 D4:1.5 E4:2")


def test_the_query_is_edited_by_keyboard_and_by_dragging(page):
    visit(page, "/", q="C4:1 Bb4:1 r:1 E4:1 G4:2")
    expect(page.locator(".block")).to_have_text(["C", "B♭", "E", "G"])
    page.locator("#editor").focus()
    for key in ("ArrowRight", "ArrowUp", "ArrowUp", "+", "ArrowRight", "ArrowRight", "Delete"):
        page.keyboard.press(key)
    expect(box(page)).to_have_value("D4:2 Bb4:1 r:1 G4:2")
    expect(page.locator(".block")).to_have_text(["D", "B♭", "G"])
    radio(page, "Roll").check()
    page.locator(".block").last.hover()
    page.mouse.down()
    page.locator(".block").first.hover(force=True)
    page.mouse.up()
    expect(box(page)).to_have_value("D4:2 Bb4:1 r:1 D4:2")


def test_bare_letters_stay_bare_through_every_edit(page):
    visit(page, "/", q="CBbEGA")
    expect(page.locator(".block")).to_have_text(["C", "B♭", "E", "G", "A"])
    page.keyboard.press("Backspace")
    expect(box(page)).to_have_value("C Bb E G")
    button(page, "F#4").click()
    expect(box(page)).to_have_value("C Bb E G F#")
    expect(page.locator(".block")).to_have_text(["C", "B♭", "E", "G", "F♯"])
    page.locator("#editor").focus()
    for key in ("ArrowRight", "ArrowUp", "ArrowUp", "ArrowRight", "ArrowRight", "Delete"):
        page.keyboard.press(key)
    expect(box(page)).to_have_value("D Bb G F#")
    expect(page.locator(".block")).to_have_text(["D", "B♭", "G", "F♯"])
    radio(page, "Roll").check()
    page.locator(".block").last.hover()
    page.mouse.down()
    page.locator(".block").nth(1).hover(force=True)
    page.mouse.up()
    expect(box(page)).to_have_value("D Bb G Bb")


def test_another_notation_is_chosen_echoed_and_edited(page):
    visit(page, "/", q="#4 5 3345")
    expect(page.get_by_role("alert")).to_contain_text("choose “Scale degrees”")
    page.get_by_label("Typed as").select_option(label="Scale degrees")
    expect(page.locator(".read-as")).to_have_text("Read as F# G E E F G")
    page.reload()
    expect(page.locator(".block")).to_have_count(6)
    button(page, "C4").click()
    expect(box(page)).to_have_value("F# G E E F G C")
    expect(page.get_by_label("Typed as")).to_have_value("auto")

    visit(page, "/", q="K:F (3ABc d2 e", notation="abc")
    expect(page.locator(".block")).to_have_count(5)
    page.locator(".block").last.click()
    page.keyboard.press("Delete")
    expect(box(page)).to_have_value("A4:1/3 Bb4:1/3 C5:1/3 D5:1")


def test_a_file_is_opened_or_dropped(page, tmp_path):
    path = write_midi(
        tmp_path / "two.mid", moved(tune(2, 60)[:14], 24), tune(3, 60)[:14], names=["High", "Low"]
    )
    page.goto("/")
    expect(page.locator(".tile").first).to_be_visible()
    page.locator("#file").set_input_files(path)
    page.get_by_label("Track", exact=True).select_option(label="Track 1 Low")
    expect(best(page)).to_contain_text("p3.mid")
    files = page.evaluate_handle(
        "() => { const all = new DataTransfer(); all.items.add(new File(['text'], 'list.mid')); return all; }"
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})
    expect(page.get_by_role("alert")).to_contain_text("list.mid: ")
    expect(best(page)).to_contain_text("p3.mid")


def test_an_example_becomes_a_structured_query_and_mistakes_are_shown(page):
    page.goto("/")
    example = page.locator(".tile", has_not_text="copies").first
    source = example.locator(".id").inner_text()
    example.locator("a").click()
    expect(best(page)).to_contain_text(source)
    box(page).fill(to_text(THEME))
    page.get_by_role("radio", name="Structured").check()
    expect(box(page)).to_have_value(re.compile(r"^#sum\(#od3\("))
    expect(best(page)).to_contain_text("rondo.mid")
    box(page).fill("#sum(bYaYA")
    box(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("bracket")
    page.get_by_role("radio", name="Melody").check()
    expect(box(page)).to_have_value(to_text(THEME))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_each_operand_has_its_colour(page):
    visit(page, "/", q=f"#od20s(#exact({to_text(THEME[:5])}) #tune({to_text(THEME[5:])}))")
    expect(best(page).locator(".operand")).to_have_count(2)
    expect(page.locator(".weak")).to_have_count(0)
    expect(best(page).locator(".matched").first).to_have_css("fill", "rgb(84, 104, 224)")
    expect(best(page).locator(".matched").last).to_have_css("fill", "rgb(217, 130, 43)")
    radio(page, "Roll").check()
    assert all(is_painted(page, best(page).locator("canvas"), hue) for hue in ("--hue0", "--hue2"))


def test_titles_stay_text_from_a_hit_to_its_piece(page):
    visit(page, "/", q=to_text(tune(50, 60)[5:20]), explain="true")
    expect(best(page).locator(".explanation")).to_be_visible()
    best(page).get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#heading")).to_contain_text(ODD_ID)
    expect(page.locator("#tracks")).to_contain_text(MARKUP)
    expect(page.get_by_role("button", name="Your search at")).to_be_visible()
    assert page.locator("main img").count() == 0
    assert is_painted(page, page.locator(".pane canvas"), "--lit")


def test_a_link_to_a_piece_holds_more_places_than_a_request_could(page):
    def with_many_places(route):
        answer = route.fetch().json()
        answer["hits"][0]["places"] = [{"indices": list(range(100)), "start": 0}] * 300
        route.fulfill(json=answer)

    page.route("**/api/results?*", with_many_places)
    visit(page, "/", q=QUERY)
    best(page).locator("a.title").click()
    expect(page.locator("#matches")).to_contain_text("301 places")


def test_a_pattern_is_heard_and_then_searched_for(page, web_index):
    pattern = web_index.patterns("rondo.mid")[0]
    visit(page, "/patterns", where="piece:rondo.mid")
    page.locator(".tile .title").first.click()
    lane = page.locator(".pattern").first
    expect(lane.locator(".span")).to_have_count(len(pattern.occurrences))
    lane.locator(".span").last.click()
    assert page.evaluate("heard")[0] == pattern.notes[0].pitch
    assert page.locator("#scroller").evaluate("(scroller) => scroller.scrollLeft") > 0
    lane.locator(".span").last.click()
    expect(lane.locator(".span").last).to_have_attribute("aria-pressed", "false")
    lane.get_by_role("link", name="Find").click()
    expect(best(page)).to_contain_text(re.compile(r"rondo\.mid.*Source"))
    expect(page.locator(".block").first).to_be_visible()


@pytest.mark.parametrize("by_mouse", [True, False])
def test_selected_notes_become_a_query(page, by_mouse):
    visit(page, "/piece", id="p7.mid")
    page.get_by_label("Chords").uncheck()
    pane = page.locator(".pane").bounding_box()
    if by_mouse:
        page.mouse.move(pane["x"] + 200, pane["y"] + 2)
        page.mouse.down()
        page.mouse.move(pane["x"] + 550, pane["y"] + pane["height"] - 2)
        page.mouse.up()
        assert is_painted(page, page.locator(".pane canvas"), "--chosen")
    else:
        for _ in range(12):
            page.locator("#scroller").press("Shift+ArrowRight")
    size = re.search(r"\d+", page.locator("#find-selection").inner_text())[0]
    page.keyboard.press("Enter")
    expect(best(page)).to_contain_text(re.compile(rf"p7\.mid.*the {size} notes that you chose"))


def test_a_piece_zooms_plays_and_leads_to_its_versions(page):
    visit(page, "/piece", id="p1.mid")
    expect(page.locator(".version").first).to_contain_text(re.compile(r"version\.mid.*up a minor 3rd"))
    screens = "(scroller) => scroller.scrollWidth / scroller.clientWidth"
    button(page, "Whole piece").click()
    assert page.locator("#scroller").evaluate(screens) == pytest.approx(1, abs=0.01)
    button(page, "Zoom in").click()
    assert page.locator("#scroller").evaluate(screens) == pytest.approx(1.6, abs=0.01)
    button(page, "Play").click()
    expect(page.locator("#time")).not_to_contain_text("0:00 /")
    page.locator(".version .title").first.click()
    expect(page.locator("h1")).to_have_text("version")


def test_browsing_pages_and_filters(page, web_index):
    page.goto("/pieces")
    expect(page.locator("tbody tr")).to_have_count(24)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody .id").first).to_have_text(web_index.pieces()[24].id)
    for text, part, shown in (("rondo", "tbody", "rondo.mid"), ("colour:red", "#message", "pieces have id")):
        page.get_by_role("searchbox").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator(part)).to_contain_text(shown)
    visit(page, "/piece", id="gone.mid")
    expect(page.get_by_role("alert")).to_contain_text("gone.mid")


def test_every_page_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    parts = {f"/?{urlencode({'q': QUERY})}": ".hit", "/piece?id=p1.mid": ".version", "/patterns": ".tile"}
    for address, part in (parts | {"/pieces": "tbody", "/docs": "details"}).items():
        page.goto(address)
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_a_message_keeps_the_case_of_a_name(page):
    for query, message in (("#sum()", "#sum takes"), ("C4", "A melody needs")):
        visit(page, "/", q=query)
        expect(page.get_by_role("alert")).to_contain_text(message, use_inner_text=True)


def test_a_piece_opens_at_its_first_note_and_no_piece_opens_the_list(page):
    visit(page, "/piece", id="late.mid")
    expect(page.locator("#time")).to_contain_text("3:00 /")
    assert page.locator("#scroller").evaluate("(scroller) => scroller.scrollLeft") > 0
    page.goto("/piece")
    expect(page.locator("h1")).to_contain_text("Pieces")


def test_editing_a_chord_keeps_it_a_chord(page):
    visit(page, "/", q="[C4 E4 G4]:1 [D4 F4]:1 G4:2")
    page.locator(".block").first.click()
    page.keyboard.press("+")
    expect(box(page)).to_have_value("[C4 E4 G4]:2 [D4 F4]:1 G4:2")
