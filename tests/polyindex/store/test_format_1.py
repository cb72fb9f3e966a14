"""Every later release must pass these with the stored indexes as they are."""

import itertools
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest

import polyindex
from polyindex import DamagedIndexError, PolyindexWarning, StoreError
from polyindex.indexing import migration, storing
from polyindex.store.writer import locked
from tests.music import tune
from tests.polyindex.indexing.building import add, best, command, contents, ids, strays, tree, write
from tests.polyindex.indexing.processes import harmed_at, kill
from tests.polyindex.store.format_1.write import write_books

pytestmark = pytest.mark.filterwarnings("ignore:.*takes that folder.s place")
IDS = ["one.mid", "set.zip/four.mid", "two.mid"]


def stored(target, name="index"):
    return shutil.copytree(Path(__file__).parent / "format_1" / name, target)


@pytest.fixture
def folder(tmp_path):
    return stored(tmp_path / "ix")


@pytest.fixture
def index(folder):
    return polyindex.Index.open(folder)


def test_it_opens_and_is_searched(index):
    assert (index.check(), ids(index), strays(index)) == ([], IDS, set())
    for method in ("melody", "nested", "patterns"):
        assert index.search(tune(2)[:14], method=method)[0].id == "two.mid"
    assert index.search(tune(4)[5:17])[0].start == tune(4)[5][0]
    assert ids(index, "composer:trad year:[1800 TO 1900]") == ["two.mid"]
    assert len(index.patterns("one.mid")[0].occurrences) >= 2
    assert index.info()["skipped"] == [{"id": "empty.mid", "cause": "empty file"}]
    assert (index.info()["format"], index.info()["awaiting_patterns"]) == (2, len(IDS))


def test_its_patterns_serve_until_discovery_replaces_them(index):
    assert index.search(index.patterns("one.mid")[0].id)[0].is_theme is not None
    index.add(jobs=1)
    assert (index.info()["awaiting_patterns"], index.check()) == (0, [])
    for piece in IDS:
        stored_now, found = index.patterns(piece), polyindex.discover(index.notes(piece))
        assert [each.occurrences for each in stored_now] == [each.occurrences for each in found]


def test_it_takes_new_pieces(index, tmp_path):
    add(index, write(tmp_path / "music", {"five.mid": 5}))
    assert (best(index, 5), best(index, 1), index.check()) == ("five.mid", "one.mid", [])


def test_a_project_that_was_copied_before_the_upgrade(tmp_path, monkeypatch):
    original = write_books(tmp_path / "project/music")
    monkeypatch.setattr(migration, "_to_posix", lambda path: str(original))
    index = polyindex.Index.open(stored(tmp_path / "copy/.polyindex", "books"))
    add(index, shutil.copytree(original, tmp_path / "copy/music"))
    assert (len(index), index.info()["folders"]) == (4, [str(tmp_path / "copy/music")])


def test_a_comma_that_format_1_left_unclear_is_named(folder, monkeypatch):
    tempos, ledger = ["92.5", "92,125"], migration._ledger

    def with_tempos(state, pieces):
        rows = zip(pieces, itertools.cycle(tempos))
        return ledger(state, (details | {"fields": {"tempo": tempo}} for details, tempo in rows))

    monkeypatch.setattr(migration, "_ledger", with_tempos)
    with pytest.warns(PolyindexWarning, match="column 'tempo'.*'92,125'"):
        polyindex.Index.open(folder)


def test_any_command_upgrades_it_with_progress(folder):
    first, second = (command("check", "--index", folder) for _ in range(2))
    assert ("Upgrading: 100%" in first.stderr, first.exit_code, second.stderr) == (True, 0, "")


def test_the_next_run_reads_files_as_they_are_read_now(tmp_path):
    index = polyindex.Index.open(stored(tmp_path / "ix", "books"))
    assert not index.notes("played.mid").timeline.has_bars
    patterns = [pattern.indices for pattern in index.patterns("set.zip/Bourr\\x82e.mid")]
    summary = add(index, write_books(tmp_path / "music"))
    assert summary.renamed == {"set.zip/Bourr\\x82e.mid": "set.zip/Bourrée.mid"}
    assert [(entry.id, entry.title, entry.fields.get("year")) for entry in index.pieces()] == [
        ("book.abc#1", "Lark", "1903"),
        ("book.abc#2", "Mill", "1903"),
        ("played.mid", "Recital", None),
        ("set.zip/Bourrée.mid", "Bourrée", "1720"),
    ]
    assert [pattern.indices for pattern in index.patterns("set.zip/Bourrée.mid")] == patterns != []
    assert index.info()["awaiting_patterns"] == 4
    add(index, write(tmp_path / "music", {"bad.mid": 9}))
    assert ids(index, "year:1999") == ["bad.mid"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_kill_at_each_step(index, tmp_path):
    expected = contents(index)
    for step in itertools.count(1):
        folder = stored(tmp_path / str(step))
        if not harmed_at(
            step, kill, lambda folder=folder: polyindex.Index.open(folder) and None, ["replace", "unlink"]
        ):
            break
        opened = polyindex.Index.open(folder)
        assert (contents(opened), opened.check()) == (expected, [])
        add(opened)
        assert not strays(opened)
    assert step > 20


def test_it_carries_on_where_it_was_stopped(index, tmp_path, monkeypatch):
    monkeypatch.setattr(migration, "_BATCH_NOTES", (1, 1))
    monkeypatch.setattr(storing, "_COMMIT_SECONDS", 0)
    folder, reports = stored(tmp_path / "other"), []

    def progress(stage, done, total):
        reports.append(done)
        if reports == [0, 1, 2]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migration.upgrade(folder, 1, progress)
    migration.upgrade(folder, 1, progress)
    assert (reports[3:5], contents(polyindex.Index.open(folder))) == ([2, 3], contents(index))


def test_a_second_opener_waits_for_the_first(folder, monkeypatch):
    is_waiting, found = threading.Event(), []
    monkeypatch.setattr(migration, "announce", lambda text: "Waiting" in text and is_waiting.set())
    second = threading.Thread(target=lambda: found.extend(ids(polyindex.Index.open(folder))))

    def progress(stage, done, total):
        if not second.ident:
            second.start()
            assert is_waiting.wait(60)

    migration.upgrade(folder, 1, progress)
    second.join()
    assert found == IDS


def test_it_is_left_to_a_writer_of_the_earlier_release(folder):
    with locked(folder), pytest.raises(StoreError, match="another process is writing"):
        polyindex.Index.open(folder)


def test_a_read_only_index_is_searched_in_a_copy(folder, monkeypatch):
    before, access = tree(folder), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder and access(path, mode))
    with pytest.warns(PolyindexWarning, match="is read-only"):
        index = polyindex.Index.open(folder)
    assert (ids(index), best(index, 2), index.check()) == (IDS, "two.mid", [])
    with pytest.raises(StoreError, match="read-only"):
        index.remove("one.mid")
    assert tree(folder) == before


def test_a_dry_run_does_not_upgrade_it(folder):
    before = tree(folder)
    with pytest.warns(PolyindexWarning, match="temporary copy"):
        assert "would remove one.mid" in command("remove", "one.mid", "--dry-run", "--index", folder).stdout
    assert tree(folder) == before


def test_damage_is_named_and_not_passed_on(folder):
    for path in folder.glob("*.arr"):
        path.write_bytes(b"damage" + path.read_bytes()[6:])
    before = tree(folder)
    with pytest.raises(DamagedIndexError, match="table 'notes'"):
        polyindex.Index.open(folder)
    assert before.items() <= tree(folder).items()
