import pickle
import zipfile

import pytest

import polyindex
from polyindex import InputError, PolyindexWarning, StoreError
from polyindex.versions import tasks
from polyindex.versions.tasks import Scope
from tests.music import SCALE, accompaniment, line, midi_bytes, moved, tune, write_midi
from tests.polyindex.versions.songs import broken, build, medley, played, progression, shifted, song, strummed


def groups(index, **options):
    return [cluster.ids for cluster in index.duplicates(jobs=1, **options)]


def test_a_cluster_numbers_its_versions_and_names_the_copies(songs_index):
    (cluster,) = songs_index.duplicates(jobs=1)
    assert [(member.id, member.version, member.copy_of) for member in cluster.members] == [
        ("=copy [red].mid", 1, None),
        ("edited.mid", 1, "=copy [red].mid"),
        ("song0.mid", 1, "=copy [red].mid"),
        ("arranged.mid", 2, None),
        ("played.mid", 3, None),
    ]
    assert groups(songs_index, where="title:played OR title:edited") == [["edited.mid", "played.mid"]]


@pytest.mark.parametrize(
    "stock",
    [
        broken([(0, 4), (7, 4), (9, 3), (5, 4)] * 8),
        broken([(root, 4) for root in (0, 0, 0, 0, 5, 5, 0, 0, 7, 5, 0, 7)] * 3),
        moved(line((SCALE + SCALE[-2:0:-1]) * 20, 0.25), -24),
    ],
    ids=["four chords", "twelve bars", "scales"],
)
def test_stock_figures_join_nothing(tmp_path, stock):
    index = build(tmp_path, {f"p{seed}": [tune(seed, 120), stock] for seed in range(4)} | {"bare": [stock]})
    assert groups(index) == []


def test_a_medley_does_not_join_its_parts(tmp_path):
    both = medley(song(1), song(2))
    pieces = {"a": song(1), "a2": played(song(1), 0), "b": song(2), "ab": both, "ab2": shifted(both, 2)}
    assert sorted(groups(build(tmp_path, pieces))) == [["a.mid", "a2.mid"], ["ab.mid", "ab2.mid"]]


def test_a_sonata_that_is_mostly_one_movement_does_not_join_the_others(tmp_path):
    short, long = song(1), medley(song(2), song(3), song(4), song(5))
    clusters = groups(build(tmp_path, {"short": short, "long": long, "whole": medley(short, long)}))
    assert clusters == [["long.mid", "whole.mid"]]


def test_many_edits_do_not_hide_another_arrangement(tmp_path):
    pieces = {}
    for seed in (1, 2):
        melody, chords = tune(0, 60), accompaniment(seed, 30)
        pieces |= {f"{seed}-{cut:02}": [melody, chords[: len(chords) - cut]] for cut in range(20)}
    assert groups(build(tmp_path, pieces)) == [[f"{name}.mid" for name in pieces]]


def test_copies_too_short_for_words_are_found(tmp_path):
    index = build(
        tmp_path, {"a": [line([60, 64, 62])], "b": [line([65, 69, 67], 0.25)], "c": [line([60, 61, 62])]}
    )
    assert groups(index) == [["a.mid", "b.mid"]]


def test_an_empty_index_has_nothing_in_common_with_anything(tmp_path):
    index = polyindex.Index.create(tmp_path / "ix")
    assert groups(index) == index.similar(tune(0, 120)) == []


def test_outside_files_are_checked_and_not_added(songs_index, tmp_path):
    write_midi(tmp_path / "leak.mid", *shifted(song(4), 1, 1.1))
    write_midi(tmp_path / "new.mid", *song(70))
    (tmp_path / "broken.mid").write_text("not music")
    with zipfile.ZipFile(tmp_path / "samples.zip", "w") as archive:
        archive.writestr("short.mid", midi_bytes(tune(5, 120)[:20]))
    before = songs_index.info()
    with pytest.warns(PolyindexWarning, match="broken.mid was not checked"):
        found = songs_index.duplicates(against=tmp_path, jobs=1)
    assert [(each.file, each.verdict, [hit.id for hit in each.versions]) for each in found] == [
        ("broken.mid", "skipped", []),
        ("leak.mid", "copy", ["song4.mid"]),
        ("new.mid", "clear", []),
        ("samples.zip/short.mid", "passage", ["song5.mid"]),
    ]
    assert polyindex.Index.open(songs_index.path).info() == before


def test_nothing_to_check_against_is_an_error_not_a_clear_result(songs_index, tmp_path):
    with pytest.raises(InputError, match="no piece passes the filter"):
        songs_index.duplicates(against={"new": tune(1)}, where="title:nothing")
    with pytest.raises(InputError, match="the index is empty"):
        polyindex.Index.create(tmp_path / "ix").duplicates(against={"new": tune(1)})


def test_a_folder_without_music_is_an_error_not_a_clear_result(songs_index, tmp_path):
    with pytest.raises(InputError, match="holds no MIDI files"):
        songs_index.duplicates(against=tmp_path)
    with pytest.raises(InputError, match="no such file"):
        songs_index.duplicates(against=tmp_path / "missing")


def test_worker_processes_give_the_same_clusters(songs_index, monkeypatch):
    monkeypatch.setattr(tasks, "_BATCH_JOBS", 3)
    assert songs_index.duplicates(jobs=2) == songs_index.duplicates(jobs=1)


def test_a_worker_refuses_an_index_that_has_changed(tmp_path):
    index = build(tmp_path, {"a": song(0), "b": song(1)})
    sent = pickle.dumps(Scope(index.snapshot, index.snapshot.pieces.live))
    index.remove("a.mid")
    with pytest.raises(StoreError, match="has changed"):
        pickle.loads(sent).open()


def test_an_edited_copy_of_a_piece_of_stock_figures_is_found(tmp_path):
    chords = strummed([(0, 4), (5, 4)] * 20, 0.25)
    pieces = {
        "a": [chords],
        "b": [moved(chords[:100] + chords[110:], 2, 1.1)],
        "c": [moved(chords, 0, 0.5)[:500]],
    }
    (cluster,) = build(tmp_path, pieces).duplicates(jobs=1)
    assert [(member.id, member.copy_of) for member in cluster.members] == [
        ("a.mid", None),
        ("b.mid", "a.mid"),
    ]


def test_a_copy_is_of_a_kept_file_and_has_that_pairs_score(tmp_path):
    old, new = tune(1, 200), tune(2, 200)
    drafts = {
        f"{draft:02}": [
            [
                (onset, new[n][1] if n * 37 % 200 < 6 * draft else pitch, length)
                for n, (onset, pitch, length) in enumerate(old)
            ]
        ]
        for draft in range(12)
    }
    index = build(tmp_path, drafts)
    members = [member for cluster in index.duplicates(jobs=1) for member in cluster.members]
    kept = {member.id: member.version for member in members if not member.copy_of}
    assert list(kept) == [f"{draft:02}.mid" for draft in range(0, 12, 2)]
    for member in members:
        copies = {hit.id: hit.score for hit in index.similar(member.id) if hit.relation == "copy"}
        expected = {member.copy_of: member.score} if member.copy_of else {}
        assert {
            other: score for other, score in copies.items() if other in kept and other < member.id
        } == expected
        assert member.version == kept[member.copy_of or member.id]


def test_the_same_chords_throughout_join_a_cluster(tmp_path):
    chords = {"a": (1, 0.25, 0), "b": (1, 0.4, 1), "c": (2, 0.25, 0)}
    pieces = {name: [strummed(progression(seed), *style)] for name, (seed, *style) in chords.items()}
    assert groups(build(tmp_path, pieces)) == [["a.mid", "b.mid"]]


def test_an_excerpt_is_a_leak_and_a_quotation_is_not(songs_index, tmp_path):
    quote = moved(tune(5, 120)[40:70], start=40 - tune(5, 120)[40][0])
    write_midi(tmp_path / "excerpt.mid", quote)
    write_midi(tmp_path / "quotation.mid", tune(60, 60) + quote + tune(61, 120, 60))
    found = [each.to_dict() for each in songs_index.duplicates(against=tmp_path, jobs=1)]
    assert [(each["verdict"], each["is_leak"]) for each in found] == [("passage", True), ("passage", False)]


def test_no_verbatim_excerpt_is_called_clear(songs_index, tmp_path):
    for count in range(1, 24):
        write_midi(tmp_path / f"{count:02}.mid", tune(5, 120)[3 * count : 4 * count])
    with pytest.warns(PolyindexWarning, match="was not checked: too short to judge"):
        found = songs_index.duplicates(against=tmp_path, jobs=1)
    assert {each.verdict for each in found} == {"skipped", "passage"}
    assert found[2].skipped.startswith("too short")
