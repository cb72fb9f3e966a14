"""What the page's buttons sound like, rendered by an OfflineAudioContext."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.polyindex.web.browsing import best, button, visit
from tests.polyindex.web.collection import song, to_text

RATE = 16_000
LEAD = 0.06  # seconds from a click to the first note

# The page's timer is fired as the rendered time passes. `act` is run at a given second.
OFFLINE = f"""
window.AudioContext = class extends OfflineAudioContext {{
  constructor() {{ super(1, 4 * {RATE}, {RATE}); window.context = this; }}
  resume() {{}}
}};
window.setInterval = (tick) => {{ window.tick = tick; }};
window.clearInterval = () => {{ window.tick = null; }};
const later = setTimeout.bind(window);
window.setTimeout = (call, wait) => window.context ? 0 : later(call, wait);
window.render = async (second, act) => {{
  for (let tenth = 1; tenth < 40; tenth++) context.suspend(tenth / 10).then(() => {{
    if (tenth === 10 * second) act();
    window.tick?.();
    OfflineAudioContext.prototype.resume.call(context);
  }});
  return [...(await context.startRendering()).getChannelData(0)];
}};
"""


@pytest.fixture(autouse=True)
def offline(page):
    page.add_init_script(OFFLINE)


def render(page, second=0, act=""):
    return np.array(page.evaluate(f"render({second}, () => {{ {act} }})"))


def stretch(sound, start, end):
    return sound[int((start + LEAD) * RATE) : int((end + LEAD) * RATE)]


def spectrum(sound):
    """The pitch and the amplitude of each frequency."""
    amplitudes = abs(np.fft.rfft(sound * np.hanning(len(sound)), 4 * RATE))[1:] / len(sound)
    return 69 + 12 * np.log2(np.fft.rfftfreq(4 * RATE, 1 / RATE)[1:] / 440), amplitudes


def loudest(sound):
    pitches, amplitudes = spectrum(sound)
    return pitches[amplitudes.argmax()]


def bass(sound):
    """The greatest amplitude among the chords' roots, which lie below every tune."""
    pitches, amplitudes = spectrum(sound)
    return amplitudes[pitches < 52].max()


def test_a_query_sounds_in_tune_and_in_time_and_its_rest_is_silent(page):
    visit(page, "/", q="A4:1 C#5:0.5 r:2 E3:1 [C4 E4 G4 C5 E5 G5 C6]:1")
    button(page, "Play").click()
    sound = render(page)
    for start, end, pitch in ((0, 0.5, 69), (0.55, 0.75, 73), (1.75, 2.25, 52)):
        assert loudest(stretch(sound, start, end)) == pytest.approx(pitch, abs=0.05)
    assert abs(stretch(sound, 1.2, 1.74)).max() < 0.001 < 0.05 < abs(stretch(sound, 1.75, 1.79)).max()
    assert abs(sound).max() < 1
    assert abs(stretch(sound, 3.3, 3.9)).max() < 0.001


def test_a_match_stands_out_from_its_context_and_escape_ends_it(page):
    melody = song(0)[0]
    visit(page, "/", q=to_text(melody[:12]))
    button(best(page), "In context").click()
    sound = render(
        page, 3, "main.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape', bubbles: true}))"
    )
    for onset, pitch, _ in melody[:4]:
        heard = stretch(sound, onset + 0.05, onset + 0.25)
        assert loudest(heard) == pytest.approx(pitch, abs=0.1)
        assert 0.05 < bass(heard) / spectrum(heard)[1].max() < 0.6
    assert abs(stretch(sound, 3.3, 3.9)).max() < 0.001


@pytest.mark.parametrize("player", ["#play", ".version .span"])
def test_an_unticked_track_falls_silent_at_once(page, player):
    visit(page, "/piece", id="p1.mid")
    page.locator(player).first.click()
    expect(page.get_by_label("Chords")).to_be_checked()
    sound = render(page, 1, "document.querySelectorAll('#tracks input')[1].click()")
    before, after = stretch(sound, 0.2, 0.9), stretch(sound, 1.2, 3.5)
    assert bass(after) < bass(before) / 50
    assert abs(after).max() > 0.05
