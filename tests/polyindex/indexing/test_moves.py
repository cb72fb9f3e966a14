"""What people do to folders: no piece, field or id is lost or doubled."""

import os
import shutil
import sys
import unicodedata
from types import SimpleNamespace

import pytest

from polyindex import Index, InputError, PolyindexWarning
from polyindex.indexing import reading, scanning, stored
from tests.music import midi_bytes, tune
from tests.polyindex.indexing.building import (
    add,
    best,
    build,
    command,
    contents,
    counts,
    described,
    ids,
    numbered,
    piece,
    tags,
    tree,
    write,
    zipped,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*takes that folder.s place")
ALL = ["a.mid", "b.mid", "sub/c.mid", "sub/d.mid"]
TAGS = {name: name for name in ALL}


def across_disks(source, target):
    """A move that keeps no inode."""
    shutil.copytree(source, target)
    shutil.rmtree(source)


moves = pytest.mark.parametrize("move", [shutil.move, across_disks])


def test_a_project_that_is_copied_with_its_index(music, tmp_path):
    project = tmp_path / "project"
    described(Index.create(project / ".polyindex"), music.rename(project / "midi"))
    copy = shutil.copytree(project, tmp_path / "copy")
    (copy / "midi/b.mid").unlink()
    index = Index.open(copy / ".polyindex")
    assert counts(add(index, write(copy / "midi", {"a.mid": 9}))) == (0, 1, 1, 2)
    assert tags(index) == {name: name for name in ALL if name != "b.mid"}


def test_other_music_beside_a_copied_index_replaces_nothing(music, tmp_path):
    build(tmp_path / "ix", music)
    index = Index.open(shutil.copytree(tmp_path / "ix", tmp_path / "far/ix"))
    assert counts(add(index, write(tmp_path / "far/music", {"a.mid": 9}))) == (1, 0, 0, 4)


@pytest.mark.parametrize("first", ["", "sub", "a.mid"])
def test_a_link_that_points_elsewhere(index, music, tmp_path, first):
    (link := tmp_path / "current").symlink_to(music)
    described(index, link)
    link.unlink()
    link.symlink_to(write(shutil.copytree(music, tmp_path / "v2"), {"b.mid": 9}))
    add(index, link / first)
    add(index, link)
    assert (tags(index), best(index, 9)) == (TAGS, "b.mid")


@moves
@pytest.mark.parametrize("given", [["."], ["two", "one"], ["two/a.mid", "one", "two"]])
def test_the_parent_of_two_overlapping_folders_moves(index, tmp_path, move, given):
    shared = {"a.mid": 1, "b.mid": 2, "c.mid": 3}
    old, new = tmp_path / "old", tmp_path / "new"
    before = described(index, write(old / "one", shared), write(old / "two", {**shared, "d.mid": 4}))
    move(old, new)
    for path in given:
        assert counts(add(index, new / path)) == (0, 0, 0, 7)
    assert tags(index) == before
    add(index, write(new / "two", {"a.mid": 9}))
    assert best(index, 9) == "two/a.mid"


@moves
def test_one_file_of_a_moved_folder_comes_first(index, music, tmp_path, move):
    described(index, music)
    move(music, tmp_path / "new")
    for path in (tmp_path / "new/sub/c.mid", tmp_path / "new"):
        assert counts(add(index, path)) == (0, 0, 0, 4)
    assert (tags(index), index.info()["folders"]) == (TAGS, [str(tmp_path / "new")])


@pytest.mark.parametrize("folder", ["music", "new"])
def test_accents_change_their_spelling(index, tmp_path, folder):
    files = {"Fauré/é.mid": 1, "ü.mid": 2}
    before = described(index, write(tmp_path / "music", files))
    shutil.rmtree(tmp_path / "music")
    new = write(tmp_path / folder, {unicodedata.normalize("NFD", name): n for name, n in files.items()})
    assert (counts(add(index, new)), tags(index)) == ((0, 0, 0, 2), before)


@moves
def test_a_renamed_subfolder_keeps_fields_and_patterns(index, music, move):
    described(index, music, patterns=True)
    before = [pattern.indices for pattern in index.patterns("sub/c.mid")]
    move(music / "sub", music / "new")
    run = command("index", write(music, {"new/d.mid": 9}), "--no-patterns", "--index", index.path)
    assert "renamed sub/c.mid to new/c.mid\n" in run.stdout
    index.refresh()
    assert tags(index) == {name.replace("sub", "new"): name for name in ALL}
    assert [pattern.indices for pattern in index.patterns("new/c.mid")] == before != []
    assert (index.pattern("new/c.mid#p1").title, best(index, 3)) == ("c", "new/c.mid")
    assert (index.info()["awaiting_patterns"], ids(index, "path:new/*")) == (1, ["new/c.mid", "new/d.mid"])


def test_names_that_shift_along(index, music):
    described(index, music)
    (music / "b.mid").rename(music / "z.mid")
    (music / "a.mid").rename(music / "b.mid")
    assert add(index, write(music, {"a.mid": 9})).renamed == {"a.mid": "b.mid", "b.mid": "z.mid"}
    assert tags(index) == TAGS | {"a.mid": None, "b.mid": "a.mid", "z.mid": "b.mid"}


def test_an_edit_keeps_its_fields_when_a_copy_is_kept(index, music):
    described(index, music)
    add(index, write(music, {"backup.mid": 1, "a.mid": 9}))
    assert tags(index) == TAGS | {"backup.mid": None}


def test_an_archive_is_renamed_and_then_unpacked(index, music):
    described(index, write(music, {"set.zip": zipped({"x.mid": 7})}))
    (music / "set.zip").rename(music / "box.zip")
    assert add(index, music).renamed == {"set.zip/x.mid": "box.zip/x.mid"}
    (music / "box.zip").unlink()
    add(index, write(music, {"box/x.mid": 7}))
    assert tags(index) == TAGS | {"box/x.mid": "set.zip/x.mid"}


def test_true_copies_are_separate_pieces(index, music, tmp_path):
    described(index, music)
    assert counts(add(index, shutil.copytree(music, tmp_path / "copy"))) == (4, 0, 0, 4)


def test_a_folder_that_is_reached_in_two_ways_is_indexed_once(index, music, tmp_path):
    (music / "disk").symlink_to(write(tmp_path / "disk", {"e.mid": 5}))
    for path in (music, music / "disk", tmp_path / "disk", music):
        add(index, path)
        assert ids(index) == sorted([*ALL, "disk/e.mid"])


def test_a_disk_behind_a_link_is_unmounted(index, music, tmp_path):
    (music / "link").symlink_to(disk := write(tmp_path / "disk", {"e.mid": 5}))
    before = described(index, music)
    disk.rename(tmp_path / "away")
    disk.mkdir()
    for _ in range(2):
        assert "may be unmounted" in add(index, music).skipped["link"]
    (tmp_path / "away").rename(disk)
    assert (counts(add(index, music)), tags(index), index.info()["skipped"]) == ((0, 0, 0, 5), before, [])


def test_a_mount_point_that_has_a_file_of_its_own(index, music, tmp_path, monkeypatch):
    mounts = [SimpleNamespace(mountpoint=str(music / "sub"))]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    described(index, music)
    (music / "sub").rename(tmp_path / "away")
    mounts.clear()
    assert counts(add(index, write(music, {"sub/stray.mid": 9}))) == (1, 0, 0, 4)
    assert counts(add(index, music)) == (0, 0, 0, 5)


@pytest.mark.parametrize("name", ["a.mid", "sub/back.mid"])
def test_fields_come_back_with_their_file(index, music, name):
    described(index, music)
    (music / "a.mid").unlink()
    assert (add(index, music).removed_ids, index.info()["missing"]) == (["a.mid"], ["a.mid"])
    add(index, write(music, {name: 1}))
    assert (tags(index)[name], index.info()["missing"]) == ("a.mid", [])


@pytest.mark.parametrize("shared", [2, 6])
@pytest.mark.filterwarnings("ignore:.*(The index keeps both|stay in the index)")
def test_a_guess_removes_nothing_and_is_undone(index, tmp_path, shared):
    disk = write(tmp_path / "disk", numbered(range(8)))
    before = described(index, disk)
    other = write(tmp_path / "other", {**numbered(range(shared)), "p7.mid": 17})
    disk.rename(tmp_path / "away")
    for _ in range(2):
        summary = add(index, other)
        assert (summary.removed, summary.replaced, before.items() <= tags(index).items()) == (0, 0, True)
    (tmp_path / "away").rename(disk)
    add(index, disk)
    assert (len(index), before.items() <= tags(index).items()) == (8 + shared + 1, True)
    assert counts(add(index, write(disk, {"p0.mid": 20}), other))[:3] == (0, 1, 0)
    assert (best(index, 20), best(index, 0)) == ("p0.mid", "other/p0.mid")


def test_a_disk_that_comes_back_edited_still_has_its_ids(index, music, tmp_path):
    described(index, music)
    other = shutil.copytree(music, tmp_path / "other")
    music.rename(tmp_path / "away")
    add(index, other)
    add(index, write((tmp_path / "away").rename(music), {"a.mid": 9}))
    assert (best(index, 9), best(index, 1), TAGS.items() <= tags(index).items()) == (
        "a.mid",
        "other/a.mid",
        True,
    )


def version(seed, wrong_note=None, pace=1.0):
    rows = enumerate(tune(seed, 40))
    return midi_bytes([(at * pace, pitch + (n == wrong_note), held) for n, (at, pitch, held) in rows])


@pytest.mark.parametrize("name", ["renamed.mid", "sub/a.mid", "../other/a.mid"])
@pytest.mark.parametrize(("pace", "tag"), [(1.0, "a.mid"), (1.2, None)])
def test_an_edit_that_moves_keeps_its_fields_but_another_performance_does_not(index, music, name, pace, tag):
    other = write(music.with_name("other"), {"z.mid": 8})
    described(index, write(music, {"a.mid": version(9)}), other)
    (music / "a.mid").unlink()
    add(index, write(music, {name: version(9, 20, pace)}), other)
    assert [found for held, found in tags(index).items() if held not in [*ALL[1:], "z.mid"]] == [tag]


@moves
@pytest.mark.parametrize("edited", [1, 4])
def test_files_that_are_edited_after_their_folder_moves(index, tmp_path, move, edited):
    before = described(index, write(tmp_path / "old", {f"{n}.mid": version(n) for n in range(4)}))
    move(tmp_path / "old", tmp_path / "new")
    summary = add(index, write(tmp_path / "new", {f"{n}.mid": version(n, 20) for n in range(edited)}))
    assert (counts(summary), tags(index)) == ((0, edited, 0, 4 - edited), before)


def test_half_a_folder_moves(index, music, tmp_path):
    described(index, music)
    shutil.rmtree(music / "sub")
    with pytest.warns(PolyindexWarning, match=r"2 more, such as sub/c\.mid"):
        add(index, music.rename(tmp_path / "new"))
    assert tags(index) == TAGS


def test_what_a_moved_folder_left_behind_can_be_removed(index, music, tmp_path):
    add(index, music)
    across_disks(music, tmp_path / "new")
    (tmp_path / "new/b.mid").unlink()
    with pytest.warns(PolyindexWarning, match=r"1 more, such as b\.mid.*polyindex remove"):
        add(index, tmp_path / "new")
    assert (index.remove(str(music)), len(index), index.info()["folders"]) == (1, 3, [str(tmp_path / "new")])


def test_a_table_needs_no_file_words_or_discovery(index, music, tmp_path, monkeypatch):
    add(index, music, patterns=True)
    table = write(tmp_path, {"t.csv": b"id,title,year\na.mid,Air,1850"}) / "t.csv"
    expected = contents(build(tmp_path / "fresh", music, patterns=True, metadata=table))
    for module, name in [(scanning, "unpack"), (stored, "encode_field")]:
        monkeypatch.setattr(module, name, None)
    summary = add(index, music, patterns=True, metadata=table)
    assert (counts(summary), summary.patterns, contents(index)) == ((0, 1, 0, 3), 0, expected)
    shutil.rmtree(music)
    table.write_text("id,title\na.mid,")
    command("index", "--metadata", table, "--index", index.path)
    index.refresh()
    assert {pattern.title for pattern in index.patterns(where="year:1850")} == {"a"}


def test_rows_reach_only_the_given_folders(index, music, tmp_path):
    add(index, music)
    table = write(tmp_path, {"t.csv": b"id,tag\na.mid,second"}) / "t.csv"
    with pytest.warns(PolyindexWarning, match=r"has the id 'two/a\.mid'"):
        add(index, write(tmp_path / "two", {"a.mid": 9}), metadata=table)
    assert not any(tags(index).values())


def test_a_piece_stays_when_memory_is_short(index, music, monkeypatch):
    add(index, music)
    with monkeypatch.context() as patch:
        patch.setattr(reading, "parse_pieces", lambda *_: bytearray(1 << 60))
        assert "not enough memory" in add(index, write(music, {"a.mid": 9})).skipped["a.mid"]
    assert (best(index, 1), add(index, music).replaced) == ("a.mid", 1)


def test_a_dry_run_says_what_a_run_says_and_changes_nothing(index, music, tmp_path):
    add(index, music)
    (music / "b.mid").unlink()
    (music / "a.mid").rename(music / "z.mid")
    before = tree(write(music, {"e.mid": 5, "sub/c.mid": b"?"}).parent)
    lines = command("index", music, "--dry-run", "--index", index.path).stdout.splitlines()
    assert lines[:3] == ["would rename a.mid to z.mid", "would remove b.mid", "would remove sub/c.mid"]
    assert "3 (1 added, 1 renamed, 2 removed, 1 unchanged, 1 skipped)" in lines[3]
    assert "3 added" in command("index", music, "--dry-run", "--index", tmp_path / "none").stdout
    shown = command("remove", "--where", "path:sub/*", "--dry-run", "--index", index.path).stdout
    assert shown.splitlines()[:2] == ["would remove sub/c.mid", "would remove sub/d.mid"]
    assert (index.remove("a.mid", dry_run=True), tree(tmp_path)) == (1, before)
    assert "removed b.mid\n" in command("index", music, "--no-patterns", "--index", index.path).stdout
    with pytest.raises(InputError, match="no piece"):
        index.remove("nothing", dry_run=True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow shorter paths")
def test_a_very_deep_folder(index, music):
    folders = [str(music) + "/d" * depth for depth in range(1, 1101)]
    for folder in folders:
        os.mkdir(folder)
    with open(f"{folders[-1]}/e.mid", "wb") as file:
        file.write(piece(5))
    try:
        assert (add(index, music).added, best(index, 5)) == (5, "d/" * 1100 + "e.mid")
    finally:
        os.unlink(f"{folders[-1]}/e.mid")
        for folder in reversed(folders):
            os.rmdir(folder)
    assert add(index, music).removed == 1
