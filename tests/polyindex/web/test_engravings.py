import re

import pytest
from lxml import etree

from tests.polyindex.web.collection import QUERY


def notes_of(svg, mark="note"):
    groups = etree.fromstring(svg).iterfind(".//{*}g[@data-index]")
    return sorted({int(group.get("data-index")) for group in groups if mark in group.get("class").split()})


def test_a_query_is_engraved(client):
    answer = client.get("/api/engraving", params={"q": "C4:1 ?:0.5 E4:0.5 C4:1 G4:2"})
    assert notes_of(answer.json()["svg"]) == [0, 1, 2, 3, 4]


def test_a_hit_has_its_matched_and_wrong_notes_marked(client):
    words = QUERY.split()
    words[5] = re.sub(r"\d:", "7:", words[5])
    words[5] = "F#" + words[5].lstrip("ABCDEFG#b")
    hit = client.get("/api/results", params={"q": " ".join(words)}).json()["hits"][0]
    body = {name: hit[name] for name in ("id", "indices", "altered_notes", "missed_notes")}
    svg = client.post("/api/engraving", json=body).json()["svg"]
    assert sorted(notes_of(svg, "matched") + notes_of(svg, "wrong")) == hit["indices"]
    assert len(notes_of(svg)) > len(hit["indices"])
    assert re.search(r">not? [A-G]", svg)
    assert "<style" not in svg  # the page's security policy would refuse it
    assert "style=" not in svg
    assert (
        notes_of(client.post("/api/engraving", json=body | {"alone": True}).json()["svg"]) == hit["indices"]
    )


@pytest.mark.parametrize(("format", "root"), [("svg", "svg"), ("musicxml", "score-partwise")])
def test_downloads(client, format, root):
    answer = client.get("/api/excerpt", params={"id": "p0.mid", "format": format, "start": 2, "end": 6})
    assert etree.QName(etree.fromstring(answer.content)).localname == root
    assert answer.headers["content-disposition"].endswith(f"p0.{format}")


@pytest.mark.parametrize(
    ("body", "message"), [({"indices": [10**6]}, "numbered from 0"), ({"start": 5000}, "no note starts")]
)
def test_mistakes(client, body, message):
    answer = client.post("/api/engraving", json={"id": "p0.mid", **body})
    assert answer.status_code == 400
    assert message in answer.json()["detail"]


def test_a_download_marks_wrong_and_missed_notes(client):
    asked = {"id": "p0.mid", "format": "musicxml", "highlight": [0, 1, 2, 3]}
    answer = client.get("/api/excerpt", params=asked | {"missed_notes": ["0.01:60:0.1", "0.02:67:0.1"]})
    assert re.search(">no C♮? G♮?<", answer.text)
    assert client.get("/api/excerpt", params=asked | {"altered_notes": "0:200"}).status_code in (400, 422)
