"""The page on a phone, under a finger."""

import re

import pytest
from playwright.sync_api import expect

from tests.music import tune
from tests.polyindex.web.browsing import PHONE, best, box, button, middle, visit
from tests.polyindex.web.collection import to_text

pytestmark = pytest.mark.parametrize("page", [PHONE], indirect=True)


def swipe(page, *points):
    touch = page.context.new_cdp_session(page)
    for at, (x, y) in enumerate(points):
        kind = "touchMove" if at else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    page.wait_for_timeout(200)  # the finger rests, or Chromium sees a fling and swallows the next tap
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_the_keys_fit_a_finger_and_stay_put_while_rhythm_is_recorded(page):
    page.goto("/")
    page.get_by_label("Record rhythm").tap()
    page.evaluate("scrollTo(0, 0)")  # Playwright may have scrolled
    assert button(page, "D4").bounding_box()["width"] >= 38
    assert button(page, "D#4").bounding_box()["width"] >= 24
    before, keys = (
        page.locator("#piano").bounding_box(),
        [middle(button(page, name)) for name in ("C4", "F#4")],
    )
    for key in keys * 9:
        page.touchscreen.tap(*key)
    expect(box(page)).to_have_value(re.compile(r"^(C4:[\d.]+ F#4:[\d.]+ ?){9}$"))
    expect(page.locator("#peek")).to_be_visible()
    assert page.locator("#piano").bounding_box() == before


def test_results_and_errors_are_seen_and_a_note_is_dragged(page):
    page.goto("/")
    box(page).fill("C4 D4 E4 F4 J4")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    box(page).fill(to_text(tune(82, 40)[:14]))
    expect(page.locator("#peek")).to_contain_text("Shi05M")
    page.locator("#peek").tap()
    expect(best(page).locator(".engraving")).to_be_in_viewport()
    assert best(page).locator(".byline").evaluate("(line) => line.scrollWidth <= line.clientWidth")
    box(page).fill("C4 D4 E4 F4 G4")
    expect(page.locator(".block")).to_have_count(5)
    page.locator("#editor").scroll_into_view_if_needed()
    x, y = middle(page.locator(".block").first)
    swipe(page, (x, y), (x, y - 21))
    expect(box(page)).to_have_value("G4 D4 E4 F4 G4")
    button(page, "Search").tap()
    expect(page.locator("#summary")).to_be_in_viewport(ratio=1)


def test_a_finger_selects_notes_and_a_tapped_occurrence_comes_into_view(page):
    visit(page, "/piece", id="rondo.mid")
    page.locator(".pattern .span").last.evaluate("(span) => span.scrollIntoView()")
    page.locator(".pattern .span").last.tap()
    expect(page.locator(".pane")).to_be_in_viewport(ratio=0.99)
    x, y, width, height = page.locator(".pane").bounding_box().values()
    swipe(page, (x + 20, y + 5), (x + 40, y + 60), (x + width - 20, y + height - 5))
    page.get_by_role("button", name=re.compile(r"Search for \d\d notes")).tap()
    expect(best(page)).to_contain_text(re.compile(r"rondo\.mid.*Source"))
