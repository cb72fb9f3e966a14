"""The web server and its page, against their targets.

    python -m benchmarks.web QUERIES.jsonl --index DIR [--count 100] [--rounds 3]

The server runs as `polyindex serve` does by default, and the clients share its machine. The page is
timed in the `chromium` on PATH, which draws without a GPU.
"""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from benchmarks.measuring import timed
from corpus_tools.melody import melody_to_text, read_melody
from polyindex import Index
from polyindex.evaluation.queries import read_queries
from tests.music import accompaniment, tune, write_midi
from tests.polyindex.web.serving import open_browser, serve

CLIENTS = 8
PAGE_QUERIES = 30
LONG_PIECE = 50_000
FRAMES = 180

# From submitting the query until the frame that shows its hits, and any notation in view, has been painted.
TIME_SEARCH = """async (text) => {
  const form = document.querySelector("#query"), results = document.querySelector("#results");
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const isAwaited = (staff) => staff.closest(".hit").getBoundingClientRect().top < innerHeight
    && staff.offsetParent && staff.getBoundingClientRect().top < innerHeight;
  const changed = (options) => new Promise((done) => new MutationObserver(done).observe(results, options));
  form.elements.q.value = text;
  form.elements.q.dispatchEvent(new Event("input"));
  await new Promise((done) => setTimeout(done, 300));  // the query is drawn while it is typed
  const filled = changed({ childList: true }), started = performance.now();
  form.requestSubmit();
  await filled;
  while ([...results.querySelectorAll(".staff[aria-busy]")].some(isAwaited))
    await changed({ childList: true, subtree: true });
  await painted();
  return performance.now() - started;
}"""
TIME_SCROLLING = """async (frames) => {
  const scroller = document.querySelector("#scroller"), times = [];
  scroller.scrollLeft = 0;
  const step = Math.min(40, (scroller.scrollWidth - scroller.clientWidth) / frames);
  for (let frame = 0; frame <= frames; frame++) {
    times.push(await new Promise(requestAnimationFrame));
    scroller.scrollLeft = frame * step;
  }
  return times.slice(1).map((time, at) => time - times[at]);
}"""


def print_row(measure, figure, target=""):
    print(f"| {measure} | {figure} | {target} |", flush=True)


def spread(milliseconds):
    return "median {:.1f} ms, p95 {:.1f} ms".format(*np.percentile(milliseconds, [50, 95]))


def connect(address):
    """A client that keeps its connection open, as a function from a query to the body of the answer."""
    connection = HTTPConnection(urlsplit(address).netloc)

    def ask(text):
        connection.request("GET", f"/api/search?{urlencode({'q': text})}")
        return connection.getresponse().read()

    return ask


def measure_overhead(index, address, texts):
    ask, direct, served = connect(address), [], []
    for text in texts:
        hits, seconds = timed(index.search, text)
        direct.append(1000 * seconds)
        body, seconds = timed(ask, text)
        served.append(1000 * seconds)
        assert json.loads(body) == hits.to_list()
    print_row("`Index.search`", spread(direct))
    print_row("`GET /api/search`", spread(served))
    print_row("added by the API", spread(np.subtract(served, direct)), "at most 10 ms")


def ask_all(address, texts, clients):
    """Each client takes the next query as soon as it has an answer."""
    waiting = iter(list(enumerate(texts)))

    def work(ask):
        return [(place, ask(text)) for place, text in waiting]

    with ThreadPoolExecutor(clients) as pool:
        return sorted(pair for part in pool.map(work, map(connect, [address] * clients)) for pair in part)


def measure_clients(address, texts, rounds):
    runs = {1: [], CLIENTS: []}
    for _ in range(rounds):
        for clients, results in runs.items():
            results.append(timed(ask_all, address, texts, clients))
    one, many = (len(texts) / np.median([seconds for _, seconds in results]) for results in runs.values())
    is_same = all(answers == runs[1][0][0] for answers, _ in runs[CLIENTS])
    print_row("one client", f"{one:.1f} searches/s")
    figure = f"{many:.1f} searches/s, {many / one:.2f}×, {'the same' if is_same else 'DIFFERENT'} answers"
    print_row(f"{CLIENTS} clients", figure, "1.6×, the same answers")


def open_page(browser, address):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(address, wait_until="networkidle")
    return page


def measure_drawing(browser, address, texts):
    """The two views take turns, so that they meet the same load."""
    pages, times = (
        {view: open_page(browser, address) for view in ("Roll", "Staff")},
        {"Roll": [], "Staff": []},
    )
    for view, page in pages.items():
        page.get_by_role("radio", name=view).check()
    for text in texts:
        for view, page in pages.items():
            times[view].append(page.evaluate(TIME_SEARCH, text))
            page.wait_for_timeout(200)  # for the notation just below the window
    for view, page in pages.items():
        print_row(
            f"from submitting a query to its first screen of hits: {view}", spread(times[view]), "200 ms"
        )
        page.close()
    print_row(
        "notation against rolls", f"{np.median(times['Staff']) / np.median(times['Roll']):.2f}×", "1.5×"
    )


def measure_scrolling(browser, folder):
    melody = tune(0, LONG_PIECE // 3)
    chords = accompaniment(0, melody[-1][0])[: LONG_PIECE - len(melody)]
    write_midi(folder / "music/long.mid", melody, chords)
    with Index.create(folder / "index") as index:
        index.add(folder / "music", patterns=False, jobs=1)
        notes = len(index.notes("long.mid"))
    with serve(folder / "index", "--jobs=1") as address:
        page = open_page(browser, f"{address}/piece?id=long.mid")
        for view, buttons in (("as it opens", []), ("with 62% in view", ["#zoom-all", "#zoom-in"])):
            for button in buttons:
                page.click(button)
            frames = page.evaluate(TIME_SCROLLING, FRAMES)
            figure = f"{1000 / np.mean(frames):.0f} frames/s; {spread(frames)}"
            print_row(f"scrolling {notes:,} notes, {view}", figure, "60 frames/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--index", type=Path, required=True)
    parser.add_argument("--count", type=int, default=100, help="queries to use")
    parser.add_argument("--rounds", type=int, default=3, help="runs of one client and of eight")
    options = parser.parse_args()
    queries = list(read_queries(options.queries).values())[: options.count]
    texts = [melody_to_text(read_melody(query)) for query in queries]
    index = Index.open(options.index)
    for text in texts:
        index.search(text)
    print(f"{len(texts)} queries on {len(index):,} pieces\n\n| measure | result | target |\n|---|---|---|")
    with serve(options.index) as address:
        ask_all(address, texts, CLIENTS)  # every worker maps the index's pages
        measure_overhead(index, address, texts)
        measure_clients(address, texts, options.rounds)
        with open_browser() as browser, tempfile.TemporaryDirectory() as folder:
            measure_drawing(browser, address, texts[:PAGE_QUERIES])
            measure_scrolling(browser, Path(folder))


if __name__ == "__main__":
    main()
