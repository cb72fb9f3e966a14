"""The main flows in Firefox."""

import pytest

from tests.music import tune, write_midi
from tests.polyindex.web.collection import THEME, to_text
from tests.polyindex.web.firefox import FIREFOX, open_firefox

pytestmark = pytest.mark.skipif(not FIREFOX, reason="there is no firefox on PATH")

ENTER, CONTROL = "\ue007", "\ue009"
TEXT = "document.querySelector('textarea').value"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with open_firefox(tmp_path_factory.mktemp("firefox")) as firefox:
        firefox.call("SetWindowRect", width=1366, height=900)
        yield firefox


def best(*texts):
    return "//article[contains(@class, 'hit')][1]" + "".join(f"[contains(., '{text}')]" for text in texts)


def test_notes_are_played_edited_undone_and_listed(firefox, address):
    firefox.call("Navigate", url=address)
    firefox.click("[aria-label=G4]")
    firefox.type("#method", "ds")
    firefox.find("#editor .engraved [data-at='2']")
    firefox.click(".block[data-at='1']")
    firefox.type("#editor", "\ue013")  # the arrow up
    assert firefox.evaluate(f"[{TEXT}, document.querySelector('#method').value]") == ["G4 F4 D4", "melody"]
    firefox.type("#editor", CONTROL + "z")
    assert firefox.evaluate(TEXT) == "G4 E4 D4"
    firefox.click("[value=every]")
    firefox.find(".occurrences tbody a")


def test_a_tune_leads_to_its_piece_a_selection_and_back(firefox, address, tmp_path):
    firefox.call("Navigate", url=address)
    firefox.find(".tile")
    firefox.type("textarea", to_text(THEME) + ENTER)
    firefox.find(best("rondo.mid", "place 1 of 3"))
    firefox.find(".hit .engraving .matched")
    firefox.click(".hit [aria-label='Next place']")
    firefox.find(".hit .matched[data-index='40']")
    firefox.click(best() + "//button[. = 'Alone']")
    firefox.find(".hit [aria-pressed=true]")
    firefox.click(".hit a.title")
    firefox.find(".pattern .engraving")
    firefox.drag(".pane", (-300, -110), (300, 110))
    firefox.click("#selection:not([hidden]) #find-selection")
    firefox.find(best("rondo.mid", "Source"))
    firefox.click("[value=roll]")
    firefox.type("#file", str(write_midi(tmp_path / "tune.mid", tune(3, 60)[:14])))
    firefox.find(best("p3.mid"))
    firefox.call("Back")
    firefox.find(best("rondo.mid", "Source"))
    assert firefox.evaluate("document.querySelector('.hit canvas').clientWidth") > 500
