import pytest
from fastapi.testclient import TestClient

import polyindex
from polyindex.web.app import create_app
from tests.music import moved, tune, write_midi
from tests.polyindex.web.browsing import DESKTOP, INSTRUMENTS
from tests.polyindex.web.collection import COPIES, MARKUP, ODD_ID, medley, rondo, song
from tests.polyindex.web.serving import CHROMIUM, open_browser, serve


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "music"
    for seed in range(26):
        write_midi(folder / f"p{seed}.mid", *song(seed), names=["Voice", "Chords"])
    write_midi(folder / "version.mid", *(moved(track, 3, 1.25) for track in song(1)))
    write_midi(folder / ODD_ID, *song(50), title=MARKUP, names=[MARKUP, "Chords"])
    write_midi(folder / "rondo.mid", rondo())
    write_midi(folder / "late.mid", moved(song(60)[0], start=180))
    write_midi(folder / "long.mid", tune(80, 260))
    write_midi(folder / "changing.mid", tune(81, 40))
    write_midi(folder / "Bach/Fugue/bwv_846/Shi05M.mid", tune(82, 40))
    write_midi(folder / "medley.mid", medley())
    for number in range(COPIES):
        write_midi(folder / f"copies/c{number}.mid", moved(tune(83, 60), number - 8))
    return folder


@pytest.fixture(scope="session")
def web_index(music):
    with polyindex.Index.create(music.parent / "ix") as index:
        index.add(music, jobs=1)
        yield index


@pytest.fixture(scope="session")
def client(web_index):
    with TestClient(create_app(web_index), base_url="http://localhost") as client:
        yield client


@pytest.fixture(scope="session")
def address(web_index):
    with serve(web_index.path, "--jobs=2") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, which must not outlast the module."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with open_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, address, request):
    """A new visitor's page, on the screen that the test is given as an indirect parameter."""
    context, faults = browser.new_context(base_url=address, **getattr(request, "param", DESKTOP)), []
    context.add_init_script(INSTRUMENTS)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert not faults
