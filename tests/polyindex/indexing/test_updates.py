import os
import random
import shutil
from types import SimpleNamespace

import pytest

from polyindex import Index, InputError, NotFoundError, PolyindexWarning
from polyindex.indexing import scanning
from tests.music import tune
from tests.polyindex.indexing.building import add, best, command, counts, ids, piece, strays, write, zipped

ALL = ["a.mid", "b.mid", "sub/c.mid", "sub/d.mid"]


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that are opened."""
    opened, unpack = [], scanning.unpack
    monkeypatch.setattr(scanning, "unpack", lambda source: opened.append(source.path.name) or unpack(source))
    return opened


def test_new_changed_and_deleted_files(index, music):
    assert counts(add(index, music)) == (4, 0, 0, 0)
    write(music, {"a.mid": 11, "e.mid": 5})
    (music / "b.mid").unlink()
    assert counts(add(index, music)) == (1, 1, 1, 2)
    assert ids(index) == ["a.mid", "e.mid", "sub/c.mid", "sub/d.mid"]
    assert [best(index, seed) for seed in (11, 5, 3)] == ["a.mid", "e.mid", "sub/c.mid"]
    assert not any(hit.convincing for seed in (1, 2) for hit in index.search(tune(seed)[:14]))
    assert not strays(index)


def test_a_run_without_changes_reads_and_writes_nothing(index, music, reads):
    add(index, write(music, {"set.zip": zipped({"x.mid": 7}), "bad.mid": b"<html>"}))
    generation = index.snapshot.commit.generation
    reads.clear()
    assert counts(add(index, music)) == (0, 0, 0, 5)
    assert (reads, index.snapshot.commit.generation) == ([], generation)


def test_a_touched_file_is_read_once_and_kept(index, music, reads):
    add(index, music)
    os.utime(music / "a.mid", (5, 5))
    reads.clear()
    assert counts(add(index, music)) == counts(add(index, music)) == (0, 0, 0, 4)
    assert reads == ["a.mid"]
    assert counts(add(index, write(music, {"a.mid": 9}))) == (0, 1, 0, 3)


def test_a_change_that_keeps_size_and_date_is_seen(index, music):
    before = (music / "a.mid").stat()
    add(index, music)
    (music / "a.mid").write_bytes(
        piece(1).replace(b"\x91\x2b", b"\x91\x2c").replace(b"\x81\x2b", b"\x81\x2c")
    )
    os.utime(music / "a.mid", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert add(index, music).replaced == 1
    assert index.notes("a.mid").pitch.min() == 44


def test_a_file_that_turns_bad_and_good_again(index, music):
    add(index, music)
    assert counts(add(index, write(music, {"a.mid": b""}))) == (0, 0, 1, 3)
    assert index.info()["skipped"] == [{"id": "a.mid", "cause": "empty file"}]
    assert counts(add(index, write(music, {"a.mid": 1}))) == (1, 0, 0, 3)
    assert index.info()["skipped"] == []


def test_a_missing_or_unmounted_folder_changes_nothing(index, music):
    add(index, music)
    shutil.rmtree(music)
    with pytest.raises(InputError, match="does not exist"):
        add(index, music)
    music.mkdir()
    with pytest.raises(InputError, match="holds no MIDI files"):
        add(index, music)
    index.refresh()
    assert ids(index) == ALL


def test_pieces_behind_a_broken_link_stay(index, music, tmp_path):
    (music / "disk").symlink_to(write(tmp_path / "disk", {"e.mid": 5}))
    add(index, music)
    (tmp_path / "disk").rename(tmp_path / "away")
    assert add(index, music).skipped == {"disk": "broken link"}
    assert "disk/e.mid" in index
    assert index.info()["skipped"] == [{"id": "disk", "cause": "broken link"}]
    (tmp_path / "away").rename(tmp_path / "disk")
    assert counts(add(index, music)) == (0, 0, 0, 5)
    assert index.info()["skipped"] == []


def test_pieces_on_an_unmounted_inner_disk_stay(index, music, tmp_path, monkeypatch):
    mounts = {str(music / "sub")}
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [SimpleNamespace(mountpoint=m) for m in mounts])
    add(index, music)
    (music / "sub").rename(tmp_path / "away")
    (music / "sub").mkdir()
    mounts.clear()
    for _ in range(2):
        assert add(index, music).skipped == {"sub": "its disk is not mounted"}
        assert ids(index) == ALL
    mounts.add(str(music / "sub"))  # it is back, and its files were really deleted
    assert counts(add(index, music)) == (0, 0, 2, 2)
    assert index.info()["skipped"] == []


def test_refresh_sees_an_index_that_was_rebuilt_in_the_same_place(index, music, tmp_path):
    add(index, music)
    shutil.rmtree(index.path)
    add(Index.create(index.path), write(tmp_path / "other", {"e.mid": 5, "f.mid": 6, "g.mid": 7, "h.mid": 8}))
    index.refresh()
    assert ids(index) == ["e.mid", "f.mid", "g.mid", "h.mid"]


def test_an_emptied_inner_folder_that_was_given_by_name_stays(index, music):
    add(index, music / "sub", music)
    assert ids(index) == ["a.mid", "b.mid", "c.mid", "d.mid"]
    shutil.rmtree(music / "sub")
    with pytest.warns(PolyindexWarning, match="may be unmounted"):
        assert counts(add(index, music)) == (0, 0, 0, 4)


def test_a_run_on_a_subfolder_leaves_the_rest(index, music):
    add(index, music)
    (music / "a.mid").unlink()
    (music / "sub/c.mid").unlink()
    add(index, write(music / "sub", {"e.mid": 5}))
    assert ids(index) == ["a.mid", "b.mid", "sub/d.mid", "sub/e.mid"]


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_moved_folder_keeps_its_pieces(index, music, tmp_path, mount_point_stays):
    add(index, music)
    new = music.rename(tmp_path / "new")
    if mount_point_stays:
        music.mkdir()
    (new / "b.mid").unlink()
    with pytest.warns(PolyindexWarning, match="takes that folder's place"):
        assert counts(add(index, write(new, {"e.mid": 5}))) == (1, 0, 1, 3)
    assert index.info()["folders"] == [str(new)]


def test_a_moved_archive_keeps_its_pieces(index, tmp_path):
    add(index, write(tmp_path / "old", {"set.zip": zipped({"x.mid": 1, "y.mid": 2})}) / "set.zip")
    (tmp_path / "old/set.zip").rename(tmp_path / "set.zip")
    with pytest.warns(PolyindexWarning, match="takes that folder's place"):
        assert counts(add(index, tmp_path / "set.zip")) == (0, 0, 0, 2)


def test_other_music_with_the_same_names_and_sizes_is_no_move(index, tmp_path):
    add(index, write(tmp_path / "one", {"a.mid": piece(1).ljust(999, b"\0")}))
    shutil.rmtree(tmp_path / "one")
    add(index, write(tmp_path / "two", {"a.mid": piece(2).ljust(999, b"\0")}))
    assert (best(index, 1), best(index, 2)) == ("a.mid", "two/a.mid")


def test_a_second_folder_with_a_taken_id_gets_its_name(index, music, tmp_path):
    other = write(tmp_path / "more", {"a.mid": 5, "z.mid": 6})
    namesake = write(tmp_path / "far/more", {"a.mid": 7})
    free = write(tmp_path / "free", {"y.mid": 8})
    add(index, music, other, namesake, free)
    assert [best(index, seed) for seed in (1, 5, 6, 7, 8)] == [
        "a.mid", "more/a.mid", "more/z.mid", "more-2/a.mid", "y.mid",
    ]  # fmt: skip
    assert counts(add(index, write(free, {"b.mid": 9}))) == (1, 0, 0, 8)
    assert (best(index, 2), best(index, 9)) == ("b.mid", "free/b.mid")
    assert counts(add(index, free, namesake, other, music)) == (0, 0, 0, 9)


def test_a_folder_named_like_an_archive_overwrites_nothing(index, tmp_path):
    one = write(tmp_path / "one", {"set.zip": zipped({"x.mid": 1})})
    add(index, one, write(tmp_path / "two", {"set.zip/x.mid": 2}))
    assert (best(index, 1), best(index, 2)) == ("set.zip/x.mid", "two/set.zip/x.mid")
    (one / "set.zip").unlink()
    assert counts(add(index, write(one, {"set.zip/x.mid": 3}))) == (0, 1, 0, 1)
    assert best(index, 3) == "set.zip/x.mid"


def test_files_given_one_by_one_and_then_their_folder(index, music):
    add(index, music / "a.mid", music / "b.mid", music / "a.mid")
    assert index.info()["folders"] == [str(music)]
    assert counts(add(index, music / "a.mid")) == (0, 0, 0, 2)
    (music / "b.mid").unlink()
    assert counts(add(index, music)) == (2, 0, 1, 1)
    assert ids(index) == ["a.mid", "sub/c.mid", "sub/d.mid"]


def test_a_single_file_does_not_claim_the_folders_beside_it(index, music):
    add(index, music / "a.mid")
    add(index, music / "sub")
    assert ids(index) == ["a.mid", "c.mid", "d.mid"]


def test_no_file_is_indexed_twice_whichever_paths_are_given(index, music, tmp_path):
    paths = [music / "a.mid", tmp_path, music, music / "sub", music / "sub/c.mid", music / "sub/../b.mid"]
    for path in paths + paths[::-1]:
        add(index, path)
        assert len(index) == (1 if index.snapshot.commit.generation == 1 else 4)


def test_a_program_that_seeds_random_loses_nothing(index, music):
    for name in ("a.mid", "b.mid"):
        random.seed(0)
        add(index, music / name)
    assert (best(index, 1), best(index, 2), index.check()) == ("a.mid", "b.mid", [])


def test_remove(index, music):
    add(index, write(music, {"set.zip": zipped({"x.mid": 7, "y.mid": 8}), "bad.mid": b"?"}))
    with pytest.raises(NotFoundError, match="nothing"):
        index.remove("a.mid", "nothing")
    assert index.remove("a.mid", "set.zip/x.mid", "bad.mid", "a.mid") == 3
    assert "Pieces removed: 2" in command("remove", "--where", "path:sub/*", "--index", index.path).output
    with pytest.raises(InputError, match="either ids or a filter"):
        command("remove", "--where", " ", "--index", index.path)
    index.refresh()
    assert (ids(index), index.info()["skipped"]) == (["b.mid", "set.zip/y.mid"], [])
    assert counts(add(index, music)) == (4, 0, 0, 2)


def test_an_emptied_index_still_works(index, music):
    add(index, music)
    index.remove(*ALL)
    assert (len(index.search(tune(1))), ids(index, "title:a"), index.info()["notes"]) == (0, [], 0)
    assert not strays(index)
