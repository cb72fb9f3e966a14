import json
import random
import shutil

import pytest

import polyindex
from polyindex import DamagedIndexError
from polyindex.store.tables import ZEROS
from tests.music import tune
from tests.polyindex.indexing.building import add, build, command, contents, ids, numbered, rankings, write


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    return build(folder / "ix", write(folder / "music", numbered(range(3))), patterns=True)


@pytest.fixture
def copy(sound, tmp_path):
    return shutil.copytree(sound.path, tmp_path / "ix")


USES = [
    lambda index: rankings(index, [1], ["melody"]),
    lambda index: rankings(index, [1], ["nested", "bm25"]),
    lambda index: rankings(index, [1], ["patterns"]),
    lambda index: [hit.id for hit in index.search(tune(1), match="rhythm")],
    lambda index: [version.id for version in index.similar(tune(1))],
    lambda index: ids(index, "title:p1"),
    contents,
]


def faults(folder):
    report = command("check", "--json", "--index", folder)
    assert report.exit_code == bool(json.loads(report.stdout)["damage"])
    return json.loads(report.stdout)["damage"]


def assert_right_or_refused(folder, expected):
    for use, answer in zip(USES, expected, strict=True):
        try:
            found = use(polyindex.Index.open(folder))
        except DamagedIndexError:
            continue
        assert found == answer


def test_a_sound_index(sound):
    assert faults(sound.path) == []


def test_each_damaged_column_is_named_and_never_gives_a_wrong_answer(sound, copy):
    expected, rng = [use(sound) for use in USES], random.Random(0)
    for entry in sound.snapshot.commit.segments:
        path = entry.path(copy, ".arr")
        whole = path.read_bytes()
        for table, (rows, _, columns) in entry.layout.items():
            for offset in (offset for _, offset in columns.values() if offset != ZEROS):
                noise = bytes(byte ^ rng.randrange(1, 256) for byte in whole[offset : offset + rows])
                path.write_bytes(whole[:offset] + noise + whole[offset + rows :])
                (fault,) = sound.open(copy).check()
                assert path.name in fault
                assert f"'{table}'" in fault
                assert_right_or_refused(copy, expected)
        path.write_bytes(whole)


@pytest.mark.parametrize("suffix", [".arr", ".seg", ".toc", ".files"])
@pytest.mark.parametrize("harm", ["zeroed", "cut", "emptied", "deleted", "broken link"])
def test_harm_to_a_whole_file(sound, copy, suffix, harm):
    path = next(copy.glob(f"*{suffix}"))
    data = path.read_bytes()
    path.unlink()
    if harm == "broken link":
        path.symlink_to("nowhere")
    elif harm != "deleted":
        path.write_bytes({"zeroed": bytes(len(data)), "cut": data[:-1], "emptied": b""}[harm])
    (fault,) = faults(copy)
    assert path.name in fault or "no table of contents" in fault
    assert_right_or_refused(copy, [use(sound) for use in USES])


def test_a_merge_does_not_pass_damage_off_as_sound(sound, copy, tmp_path):
    entry = sound.snapshot.pieces.segments[0].entry
    with entry.path(copy, ".arr").open("r+b") as file:
        file.seek(entry.layout["env.postings"][2]["cell"][1])
        file.write(b"damage")
    with pytest.raises(DamagedIndexError):
        add(polyindex.Index.open(copy), write(tmp_path / "more", numbered([7])))
    assert len(faults(copy)) == 1
