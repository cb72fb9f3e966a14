"""MusicXML files: encodings, archives, damage and other XML."""

import pytest

from corpus_tools.errors import ReadError
from corpus_tools.scores import markup
from tests.corpus_tools.musicxml import FOUR, attributes, note, read, score, zipped


def titled(title):
    return score([attributes() + note("D4", 4)], head=f"<movement-title>{title}</movement-title>")


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("UTF-16", "Süß"),
        ("UTF-16BE", "Süß"),
        ("windows-1252", "Süß’"),
        ("Shift_JIS", "舟歌"),
        ("GB2312", "小船"),
    ],
)
def test_the_stated_encoding_is_used(encoding, title):
    notes = read(f'<?xml version="1.0" encoding="{encoding}"?>{titled(title)}'.encode(encoding))
    assert (notes.title, notes.warnings) == (title, ())


@pytest.mark.parametrize(
    "data",
    [
        b'\n <?xml version="1.0"?>' + titled("A").encode(),
        b'<?xml version="1.0" encoding="UTF-16"?>' + titled("A").encode(),
        ('<?xml version="1.0" encoding="UTF-8"?>' + titled("A")).encode("utf-16"),
        b'<?xml version="1.0" encoding="nonesuch"?>' + titled("A").encode(),
        titled("Süß").encode("latin-1"),
        titled("Salt & Pepper\x0b").encode(),
        titled("A").replace("<score-partwise", '<score-partwise xmlns="urn:x"').encode(),
        titled("A").encode() + b"\0\0",
    ],
)
def test_a_fault_outside_the_notes_costs_none(data):
    assert read(data).pitch.tolist() == [62]


def test_damage_is_named():
    text = score([FOUR + note("D4") + note("H4") + note("E4"), note("F4")])
    notes = read(text[: text.index("</measure>")])
    assert (notes.beat.tolist(), notes.pitch.tolist()) == ([0, 2], [62, 64])
    assert [warning[:24] for warning in notes.warnings] == [
        "bar 1: a note whose pitc",
        "damaged XML, so notes ma",
    ]
    with pytest.raises(ReadError, match="damaged XML"):
        read(text[:60])
    with pytest.raises(ReadError, match="damaged XML"):
        read(titled("&#xD800;"))


def test_entities_give_text_but_never_grow_or_read_files(tmp_path):
    (tmp_path / "own.dtd").write_text('<!ENTITY x "from the file">')
    uri = (tmp_path / "own.dtd").as_uri()
    doctype = f'<!DOCTYPE score-partwise SYSTEM "{uri}" [{{}}]>'.format
    assert read(doctype('<!ENTITY y "Air">') + titled("&y; &agrave; &amp;y; &x;")).title == "Air à &y; &x;"
    assert read(doctype(f'<!ENTITY % p SYSTEM "{uri}">%p;') + titled("&x;")).title == "&x;"
    with pytest.raises(ReadError, match="entities"):
        read(doctype(f'<!ENTITY x SYSTEM "{uri}">') + titled("&x;"))
    nested = '<!ENTITY e0 "la">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    with pytest.raises(ReadError, match="damaged XML"):
        read(doctype(nested) + titled("&e12;"))


def test_too_many_tags_are_refused(monkeypatch):
    monkeypatch.setattr(markup, "MAX_XML_NODES", 100)
    with pytest.raises(ReadError, match="too many XML tags"):
        read(score([note("D4") * 20]))


def test_the_score_in_an_mxl_is_found():
    container = {"META-INF/container.xml": '<container><rootfile full-path="é.xml"/></container>'}
    assert read(zipped({"part.xml": titled("Part"), **container, "é.xml": titled("Air")})).title == "Air"
    assert read(zipped({**container, "b.xml": titled("Only"), "__MACOSX/._b.xml": ""})).title == "Only"
    with pytest.raises(ReadError, match="2 scores"):
        read(zipped({"a.xml": titled("A"), "b.xml": titled("B")}))
    with pytest.raises(ReadError, match="too large"):
        read(zipped({"a.xml": " " * (33 << 20)}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<project/>", "root is <project>"),
        ("<museScore/>", "export it"),
        ("<opus/>", "list of scores"),
        ("hello", "not XML"),
    ],
)
def test_other_xml_gets_its_cause(text, cause):
    with pytest.raises(ReadError, match=cause):
        read(text)
