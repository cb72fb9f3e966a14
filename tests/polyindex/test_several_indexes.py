"""Several indexes, and the shards of a collection, against one index of the same files."""

import json
import pickle
import re
import warnings

import pytest

import polyindex
from polyindex import Index, InputError, PolyindexWarning
from polyindex.store.census import Census
from tests.music import tune
from tests.polyindex.indexing.building import add, build, command, ids, numbered, write, zipped

pytestmark = pytest.mark.filterwarnings("ignore:the results are partial")
METHODS = ("bm25", "sum", "nested", "and", "or")


def shards(folder, count, *paths, **options):
    made = [Index.create(folder / f"s{k}", shard=f"{k}/{count}") for k in range(1, count + 1)]
    for shard in made:
        add(shard, *paths, **options)
    return made


def as_one(indexes):
    return Index.open([index.path for index in indexes])


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    files = {**numbered(range(12)), "deep/copy.mid": 3, "box.zip": zipped(numbered(range(10, 18)))}
    music, table = write(folder / "music", files), folder / "years.csv"
    table.write_text("id,year\np1.mid,1801\np2.mid,1802\nbox.zip/p12.mid,1812\n")
    with warnings.catch_warnings(action="error"):  # a shard must not miss the files of the others' rows
        parts = shards(folder, 3, music, patterns=True, metadata=table)
    return build(folder / "whole", music, patterns=True, metadata=table), parts


def test_shards_give_exactly_what_one_index_gives(collection):
    whole, parts = collection
    joined = as_one(parts)
    assert all(2 < len(part) < 12 for part in parts)
    assert all(any("box.zip" in name for name in ids(part)) for part in parts)
    assert (ids(joined), ids(joined, "year:>1801")) == (ids(whole), ["box.zip/p12.mid", "p2.mid"])
    for seed in (3, 11, 15):
        for method in (*METHODS, "melody", "patterns"):
            found, expected = (
                each.search(tune(seed)[:12], method=method, explain=True) for each in (joined, whole)
            )
            assert found.to_list()[:2] == expected.to_list()[:2] != []
            assert method not in METHODS or found.to_list() == expected.to_list()
    assert joined.find("C D E") == whole.find("C D E") != []
    assert joined.similar("p3.mid") == whole.similar("p3.mid") != []
    assert joined.duplicates(jobs=1) == whole.duplicates(jobs=1) != []
    assert joined.split(0.3, jobs=1) == whole.split(0.3, jobs=1) != []
    totals = "pieces", "notes", "patterns", "words", "fields", "folders"
    assert [joined.info()[name] for name in totals] == [whole.info()[name] for name in totals]
    assert ids(pickle.loads(pickle.dumps(joined))) == ids(whole)


def test_a_missing_shard_is_named(collection):
    _, parts = collection
    with pytest.warns(PolyindexWarning, match="partial, since they lack shard 2/3 "):
        as_one([parts[0], parts[2]]).search(tune(3)[:12])
    with pytest.warns(PolyindexWarning, match="shards 1/3, 3/3 "):
        parts[1].find("C D E")


def test_shards_of_two_collections_are_told_apart(collection, tmp_path):
    _, parts = collection
    same_names = {f"p{number}.mid": 40 + number for number in range(12)}
    others = shards(tmp_path, 3, write(tmp_path / "music", same_names, padding=7))
    with pytest.raises(InputError, match=f"not of one collection: {re.escape(str(others[1].path))} was"):
        as_one([parts[0], others[1], parts[2]])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(as_one(parts + others).pieces()) == sum(map(len, parts)) + 12
    with pytest.warns(PolyindexWarning, match="more than one index is shard 2/3"):
        as_one([*parts, others[1]]).pieces()


def test_shards_that_are_out_of_step_give_a_warning(tmp_path):
    music = write(tmp_path / "music", numbered(range(4)))
    parts = shards(tmp_path, 3, music)
    write(music, numbered(range(4, 14)))
    for part in parts:
        add(part, music)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = ids(as_one(parts))
        assert ["may be partial" in str(each.message) for each in caught] == [True] * (part is not parts[2])
    assert len(found) == 14


@pytest.mark.parametrize(
    ("first", "end", "is_akin"), [(0, 400, True), (100, 9000, True), (900, 2000, False), (1000, 1200, False)]
)
def test_a_sample_tells_another_state_from_another_collection(first, end, is_akin):
    one, other = (Census().after((f"{n}.mid", n) for n in range(*span)) for span in ((0, 1000), (first, end)))
    assert one.is_akin(other) == other.is_akin(one) == is_akin


@pytest.mark.filterwarnings("ignore:.*takes that folder.s place")
def test_a_file_stays_in_its_shard_as_the_folder_changes(tmp_path):
    music = write(tmp_path / "music", numbered(range(8)))
    parts = shards(tmp_path, 2, music)
    before = list(map(ids, parts))
    (music / "p0.mid").unlink()
    music = write(music, {"a/new.mid": 20, "b.mid": 21}).rename(tmp_path / "moved")
    for part, earlier in zip(parts, before, strict=True):
        assert command("index", music, "--index", part.path, "--no-patterns", "--jobs", 1).exit_code == 0
        part.refresh()
        assert set(ids(part)) - {"a/new.mid", "b.mid"} == set(earlier) - {"p0.mid"}
    assert ids(as_one(parts)) == ["a/new.mid", "b.mid", *numbered(range(1, 8))]


def test_shards_of_two_folders_have_the_ids_of_one_index(tmp_path):
    folders = write(tmp_path / "a", numbered(range(4))), write(tmp_path / "b", numbered(range(3, 9)))
    assert ids(as_one(shards(tmp_path, 3, *folders))) == ids(build(tmp_path / "whole", *folders))


def test_indexes_that_share_an_id(tmp_path):
    first = build(tmp_path / "a/.polyindex", write(tmp_path / "a/m", {"x.mid": 1, "y.mid": 2}), patterns=True)
    files = write(tmp_path / "b/m", {"x.mid": 3, "z.mid": 3})
    joined = as_one([first, build(tmp_path / "b/.polyindex", files, patterns=True)])
    assert ids(joined) == ["b:x.mid", "x.mid", "y.mid", "z.mid"]
    assert (ids(joined, "id:x.mid"), ids(joined, 'id:"b:x.mid"')) == (["x.mid"], ["b:x.mid"])
    for method in ("melody", "patterns", "nested"):
        assert {hit.id for hit in joined.search(tune(3)[:12], method=method)[:2]} == {"b:x.mid", "z.mid"}
    assert joined.notes("b:x.mid").pitch.tolist() == joined.notes("z.mid").pitch.tolist()
    assert joined.patterns("b:x.mid")[0].id == joined.pattern("b:x.mid#p1").id == "b:x.mid#p1"
    assert [hit.id for hit in joined.similar(files / "x.mid")] == ["z.mid"]
    assert [cluster.ids for cluster in joined.duplicates(jobs=1)] == [["b:x.mid", "z.mid"]]
    add(first, write(tmp_path / "a/m", {"z.mid": 5}))
    joined.refresh()
    assert ids(joined) == ["b:x.mid", "b:z.mid", "x.mid", "y.mid", "z.mid"]


def test_the_command_line_uses_every_index(collection, tmp_path):
    whole, parts = collection
    several = [word for part in parts for word in ("--index", part.path)]
    for words in (("find", "C", "D", "E"), ("similar", "p3.mid"), ("duplicates",), ("patterns", "list")):
        found, expected = (command(*words, "--json", *each) for each in (several, ("--index", whole.path)))
        assert json.loads(found.stdout) == json.loads(expected.stdout) != []
    for name, each in (("several", several), ("one", ("--index", whole.path))):
        command("catalogue", "--csv", tmp_path / f"{name}.csv", "--jobs", 1, *each)
    assert (tmp_path / "several.csv").read_text() == (tmp_path / "one.csv").read_text() != ""
    for words in (("index", tmp_path), ("remove", "p1.mid")):
        with pytest.raises(InputError, match="changes one index, and 3 are given"):
            command(*words, *several)


def test_what_cannot_be_done_is_refused(collection, tmp_path):
    whole, parts = collection
    with pytest.raises(InputError, match="setting 'words' differs"):
        as_one([whole, Index.create(tmp_path / "paper", "paper")])
    with pytest.raises(InputError, match="given twice"):
        as_one([whole, whole])
    with pytest.raises(polyindex.StoreError, match="no index in"):
        Index.open([whole.path, tmp_path / "none"])
    with pytest.raises(InputError, match="cannot be changed"):
        as_one(parts).remove("p1.mid")
    with pytest.raises(InputError, match="holds shard 1/3, and cannot become shard 2/3"):
        command("index", tmp_path, "--index", parts[0].path, "--shard", "2/3")
    for text in ("0/2", "3/2", "2", "a/b"):
        with pytest.raises(InputError, match="K/N"):
            Index.create(tmp_path / "bad", shard=text)
    assert not (tmp_path / "bad").exists()
