"""What the browser tests share."""

from urllib.parse import urlencode

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
LAPTOP = {"viewport": {"width": 1366, "height": 650}}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}

# Keeps the pitch of each tone that sounds, and stands in for a MIDI keyboard.
INSTRUMENTS = """
window.heard = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) {
  heard.push(Math.round(69 + 12 * Math.log2(this.frequency.value / 440)));
  start.call(this, at);
};
window.device = { name: "Test keys" };
navigator.requestMIDIAccess = async () => ({ inputs: new Map([[0, device]]) });
"""
COLOURED = """(canvas, name) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const colour = getComputedStyle(canvas).getPropertyValue(name);
  const wanted = colour.match(/\\w\\w/g).map((hex) => parseInt(hex, 16));
  return data.some((_, at) => at % 4 === 0 && wanted.every((value, k) => Math.abs(data[at + k] - value) < 4));
}"""


def visit(page, path, **parameters):
    page.goto(f"{path}?{urlencode(parameters)}")


def box(page):
    return page.get_by_role("textbox", name="Query")


def best(page):
    return page.locator(".hit").first


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def is_painted(page, canvas, colour):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return canvas.evaluate(COLOURED, colour)


def first_heard(page):
    """The first pitch to sound, once one has. A short sound may be over before its button is seen pressed."""
    return page.evaluate(
        """new Promise((done, fail) => {
          setInterval(() => heard.length && done(heard[0]), 20);
          setTimeout(() => fail(new Error("nothing sounds")), 30000);
        })"""
    )


def radio(page, name):
    return page.get_by_role("radio", name=name, exact=True)


def settle(page):
    """Wait until the search has shown its answer."""
    expect(page.locator("#results:not([aria-busy]) > *").first).to_be_attached()


def send_midi(page, messages):
    """Rows of milliseconds, pitch and velocity, which is 0 as the key comes up."""
    button(page, "MIDI").click()
    expect(page.locator("#midi")).to_have_text("Test keys")
    send = "([timeStamp, ...note]) => device.onmidimessage({ timeStamp, data: [0x90, ...note] })"
    page.evaluate(f"(messages) => messages.forEach({send})", messages)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()


def middle(locator):
    place = locator.bounding_box()
    return place["x"] + place["width"] / 2, place["y"] + place["height"] / 2


def select_stretch(page, left, right):
    """Drag over all the notes between two shares of the roll's width."""
    page.locator("#scroller").scroll_into_view_if_needed()
    x, y, width, height = page.locator(".pane").bounding_box().values()
    drag(page, (x + left * width, y + 2), (x + right * width, y + height - 2))
