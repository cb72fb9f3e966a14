import io
import json
import wave

import mido
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import polyindex
from corpus_tools.reading import parse_notes
from polyindex.cli import app
from polyindex.web.app import create_app
from polyindex.web.melodies import examples
from tests.music import line, midi_bytes, moved, tune, write_midi
from tests.polyindex.web.collection import COPIES, ODD_ID, QUERY, THEME, song, to_text


def get(client, route, **parameters):
    response = client.get(f"/api/{route}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


@pytest.mark.parametrize(
    ("query", "options"),
    [
        (QUERY, {}),
        (QUERY, {"match": "Pitch", "top": 3}),
        (QUERY, {"where": "NOT id:p0.mid"}),
        (to_text(THEME), {"method": "nested"}),
        (to_text(THEME), {"method": "patterns"}),
        ("*UUDDRUDUUD", {"match": "contour"}),
        ("rondo.mid#p1", {}),
    ],
)
def test_search_gives_what_the_command_prints(client, web_index, query, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    printed = CliRunner().invoke(app, ["search", query, "--json", f"--index={web_index.path}", *flags])
    hits = get(client, "search", q=query, **options)
    assert hits
    assert hits == json.loads(printed.stdout)


def test_a_formulation_finds_what_its_method_finds(client):
    text = get(client, "formulation", q=to_text(THEME))["text"]
    assert text.startswith("#sum(#od3(")
    by_method = get(client, "search", q=to_text(THEME), method="nested")
    assert [hit["id"] for hit in get(client, "search", q=text)] == [hit["id"] for hit in by_method]


def test_results_hold_the_passage_and_the_notes_that_it_lacks(client):
    rows = tune(0, 60)[20:36]
    onset, pitch, length = rows[6]
    rows[6] = (onset, pitch + 1, length)
    hit = get(client, "results", q=to_text(moved(rows, -2)))["hits"][0]
    assert (hit["id"], hit["transposition"]) == ("p0.mid", 2)
    assert set(hit["indices"]) < set(hit["roll"]["index"])
    assert hit["roll"]["start"] < hit["start"] < hit["end"] < hit["roll"]["end"]
    assert hit["missed_notes"] + hit["altered_notes"] == [pytest.approx([onset, pitch + 1, length], abs=0.01)]


def test_every_place_is_compared_with_the_query_and_diatonic_forgives_only_semitones(client):
    rows = [
        (onset, pitch + {6: 1, 12: 2}.get(at, 0), length) for at, (onset, pitch, length) in enumerate(THEME)
    ]
    hit = get(client, "results", q=to_text(rows))["hits"][0]
    wrong = [place["altered_notes"] + place["missed_notes"] for place in (hit, *hit["places"])]
    assert [[pitch for _, pitch, _ in notes] for notes in wrong] == [[rows[6][1], rows[12][1]]] * 3
    hit = get(client, "results", q=to_text(rows), match="diatonic")["hits"][0]
    assert hit["altered"] == [12]


def test_other_pitches_are_no_fault_when_only_rhythm_is_matched(client):
    assert not any(hit["altered_notes"] for hit in get(client, "results", q=QUERY, match="rhythm")["hits"])


def test_an_uploaded_file_is_searched_for_by_its_chosen_track(client):
    upload = midi_bytes(moved(tune(2, 60)[:14], 12), tune(3, 60)[:14], names=["High", "Low"])
    assert client.post("/api/search?track=low", content=upload).json()[0]["id"] == "p3.mid"
    melody = client.post("/api/melody?track=0", content=upload).json()
    assert [track["name"] for track in melody["tracks"]] == ["High", "Low"]
    assert not melody["is_cut"]
    assert get(client, "search", q=melody["text"])[0]["id"] == "p2.mid"


def test_a_long_upload_says_that_its_melody_is_cut(client):
    melody = client.post("/api/melody", content=midi_bytes(tune(7, 300))).json()
    assert (len(melody["notes"]), melody["is_cut"]) == (200, True)


def test_a_selection_finds_its_piece(client):
    roll = get(client, "piece", id=ODD_ID)["roll"]
    chosen = [index for index, track in zip(roll["index"], roll["track"], strict=True) if track == 1][10:24]
    melody = client.post("/api/selection", json={"id": ODD_ID, "indices": chosen}).json()
    best = get(client, "search", q=melody["text"])[0]
    assert (best["id"], best["indices"]) == (ODD_ID, chosen)


def test_each_example_finds_its_piece(client):
    offered = get(client, "examples")
    assert len({example["melody"]["text"] for example in offered}) == len(offered) >= 5  # the copies give one
    for example in offered:
        assert example["id"] in [
            hit["id"] for hit in get(client, "search", q=example["melody"]["text"], top=COPIES)
        ]


def test_versions_of_a_piece_and_of_a_file(client, web_index):
    versions = get(client, "similar", id="p1.mid")
    assert versions == [version.to_dict() for version in web_index.similar("p1.mid")]
    assert versions[0]["id"] == "version.mid"
    assert client.post("/api/similar", content=midi_bytes(*song(5))).json()[0]["id"] == "p5.mid"


def test_pages_join_up_and_follow_the_filter(client, web_index):
    pages = [get(client, "pieces", offset=offset, limit=10) for offset in range(0, len(web_index), 10)]
    assert [item["id"] for page in pages for item in page["items"]] == [p.id for p in web_index.pieces()]
    assert {page["total"] for page in pages} == {len(web_index)}
    patterns = get(client, "patterns", where="piece:rondo.mid")
    assert patterns["items"]
    assert patterns["items"] == get(client, "piece", id="rondo.mid")["patterns"]


def test_excerpts_are_midi_and_wav_files(client):
    hit = get(client, "search", q=QUERY)[0]
    asked = {"id": hit["id"], "start": hit["start"], "end": hit["end"], "highlight": hit["indices"]}
    whole = client.get("/api/excerpt", params=asked)
    assert "Match" in [track.name for track in mido.MidiFile(file=io.BytesIO(whole.content)).tracks]
    alone = client.get("/api/excerpt", params=asked | {"alone": True})
    assert parse_notes(alone.content, "").pitch.tolist() == [note["pitch"] for note in hit["notes"]]
    with wave.open(io.BytesIO(client.get("/api/excerpt", params=asked | {"format": "wav"}).content)) as sound:
        assert sound.getnframes() / sound.getframerate() == pytest.approx(hit["end"] - hit["start"], abs=0.3)


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("search", 422, "q: Field required"),
        ("search?q=", 400, "no notes"),
        ("search?q=C4 J4", 400, "'J4' is not a note"),
        ("search?q=%23od3(", 400, "bracket"),
        ("search?q=C D E F G&method=best", 400, "no method 'best'"),
        ("search?q=C D E F G&top=0", 422, "top"),
        ("search?q=C D E F G&where=colour:red", 400, "colour"),
        ("search?q=gone.mid%23p1", 404, "gone.mid#p1"),
        ("melody?q=%23sum(bYaYA)", 400, "not a melody"),
        ("formulation?q=C D E F G&method=melody", 400, "no formulation"),
        ("piece?id=gone.mid", 404, "gone.mid"),
        ("pieces?limit=100000", 422, "limit"),
        ("excerpt?id=p0.mid&start=5&end=2", 400, "after its start"),
        ("excerpt?id=p0.mid&start=nan", 422, "start"),
        ("excerpt?id=p0.mid&highlight=99999", 400, "numbered from 0"),
    ],
)
def test_bad_input_gets_a_message(client, address, status, words):
    response = client.get(f"/api/{address}")
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_a_bad_upload_is_named(client):
    response = client.post("/api/melody?name=notes.mid", content=b"shopping list")
    assert response.status_code == 400
    assert response.json()["detail"].startswith("notes.mid: ")


def test_an_empty_index_answers_and_new_commits_are_seen(tmp_path):
    writer = polyindex.Index.create(tmp_path / "ix")
    with TestClient(create_app(polyindex.Index.open(writer.path)), base_url="http://localhost") as client:
        assert get(client, "examples") == get(client, "search", q=QUERY) == []
        assert get(client, "info")["pieces"] == get(client, "patterns")["total"] == 0
        writer.add(write_midi(tmp_path / "music/new.mid", *song(0)).parent, patterns=False, jobs=1)
        assert get(client, "search", q=QUERY)[0]["id"] == "new.mid"
        assert get(client, "info")["pieces"] == 1
        writer.remove("new.mid")
        assert client.get("/api/piece?id=new.mid").status_code == 404


def test_openapi_describes_every_route(client):
    operations = [
        one for path in client.get("/openapi.json").json()["paths"].values() for one in path.values()
    ]
    assert len(operations) > 10
    assert all(operation["description"] for operation in operations)


def test_a_download_is_not_silence(client):
    assert len(client.get("/api/excerpt", params={"id": "late.mid", "format": "wav"}).content) > 100_000
    refused = client.get("/api/excerpt", params={"id": "late.mid", "alone": True})
    assert (refused.status_code, "highlight" in refused.json()["detail"]) == (400, True)


def test_a_selection_with_chords_is_searched_whole(client):
    chosen = list(range(20, 44))
    text = client.post("/api/selection", json={"id": "p3.mid", "indices": chosen}).json()["text"]
    best = get(client, "results", q=text)["hits"][0]
    assert (best["id"], best["indices"], best["score"]) == ("p3.mid", chosen, 1)
    assert len(get(client, "search", q=text, top_line=True)[0]["matched"]) < len(chosen)


def test_an_example_keeps_to_its_part_where_another_is_on_top_for_a_moment(tmp_path):
    soprano = [(onset, pitch, length * 0.7) for onset, pitch, length in tune(5, 16)]
    alto = [(onset + length * 0.8, 60, length * 0.2) for onset, _, length in tune(5, 16)[3:5]]
    with polyindex.Index.create(tmp_path / "ix") as index:
        index.add(write_midi(tmp_path / "music/hymn.mid", soprano, alto).parent, patterns=False, jobs=1)
        [example] = examples(index)
    assert [pitch for _, pitch, _ in example["melody"]["notes"]] == [pitch for _, pitch, _ in soprano[:12]]


def test_a_file_in_a_flat_key_becomes_text_with_flats(client):
    upload = midi_bytes(line([63, 67, 70, 68, 67, 65, 63]))
    assert client.post("/api/melody", content=upload).json()["names"][:4] == ["Eb4", "G4", "Bb4", "Ab4"]


def test_the_first_hits_come_engraved_on_request(client):
    first, *_, last = get(client, "results", q=QUERY, width=600)["hits"]
    asked = {"id": first["id"], "indices": first["indices"], "width": 600}
    assert first["engraving"]["label"] == client.post("/api/engraving", json=asked).json()["label"]
    assert "engraving" not in last
