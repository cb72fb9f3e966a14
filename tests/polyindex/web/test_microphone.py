"""Singing over HTTP, and into Chromium's microphone."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.polyindex.web.browsing import COLOURED, best, button, is_painted
from tests.polyindex.web.collection import song
from tests.polyindex.web.serving import CHROMIUM, open_browser
from tests.singing import encode, sing, voice

ROWS = song(7)[0][4:18]
SOUND = encode(voice(*sing(ROWS, stretch=0.8)))
# The page watches itself, since on a busy machine the singing may end before a test looks.
WATCH = f"""(canvas) => setInterval(() => {{
  if (!window.labelWhileTraced && canvas.clientWidth && canvas.width && ({COLOURED})(canvas, "--lit"))
    window.labelWhileTraced = document.querySelector("#sing").textContent;
}}, 100)"""
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


def test_an_upload_is_heard_and_its_line_lies_on_the_matched_notes(client):
    def post(route):
        return client.post(f"/api/{route}", params={"name": "hum.wav"}, content=SOUND).json()

    assert post("search")[0]["id"] == "p7.mid"
    assert [note[1] for note in post("melody")["notes"]] == [row[1] - 14 for row in ROWS]
    times, pitches = np.array(post("results")["hits"][0]["sung_line"], float).T
    middles = [onset + length / 2 for onset, _, length in ROWS]
    assert np.interp(middles, times, pitches) == pytest.approx([row[1] for row in ROWS], abs=0.9)


@pytest.fixture(scope="module")
def site(address, tmp_path_factory):
    microphone = tmp_path_factory.mktemp("microphone") / "hum.wav"
    microphone.write_bytes(SOUND)
    flags = "--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}%noloop"
    with open_browser(*flags) as browser:
        yield browser, address


@needs_chromium
def test_the_microphone_traces_stops_by_itself_and_searches(site):
    browser, address = site
    page = browser.new_context(permissions=["microphone"]).new_page()
    page.goto(address)
    page.locator("#trace canvas").evaluate(WATCH)
    button(page, "Sing").click()
    expect(best(page)).to_contain_text("p7.mid")
    assert page.evaluate("window.labelWhileTraced") == "Stop"
    expect(page.get_by_text("you sang")).to_be_visible()
    assert is_painted(page, best(page).locator("canvas"), "--cursor")
    expect(page.locator(".block")).to_have_count(len(ROWS))
    page.locator(".block").last.click()
    page.keyboard.press("Delete")
    expect(page.get_by_text("yours, not there")).to_be_visible()
    expect(best(page)).to_contain_text("p7.mid")


@needs_chromium
@pytest.mark.parametrize(
    ("error", "message"), [("NotAllowedError", "microphone was refused"), ("NotFoundError", "No microphone")]
)
def test_a_refused_or_missing_microphone_is_explained(site, error, message):
    browser, address = site
    page = browser.new_page()
    page.add_init_script(
        f"navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', '{error}'))"
    )
    page.goto(address)
    button(page, "Sing").click()
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(button(page, "Sing")).to_be_visible()
