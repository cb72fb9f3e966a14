import random

import pytest
from whoosh.index import open_dir
from whoosh.qparser import QueryParser
from whoosh.query import Phrase, Term

from polyindex.errors import QueryError
from polyindex.query.operators import Ordered, Word
from polyindex.query.parser import StructuredPlugin, parse_query
from tests.polyindex.query.oracle import positions, words_of


@pytest.fixture
def searcher(doodles):
    with open_dir(doodles.path).searcher() as opened:
        yield opened


@pytest.fixture
def search(doodles, searcher):
    parser = QueryParser("title", searcher.schema)
    parser.add_plugin(StructuredPlugin(doodles.profile))
    return lambda text, limit=None: {
        h["id"]: h.score for h in searcher.search(parser.parse(text), limit=limit)
    }


@pytest.mark.parametrize(
    ("stock", "text"),
    [
        *((Term("env", word), word) for word in ("0Y0", "BFb", "dYD", "EYE", "QYQ")),
        (Phrase("env", ["0YB", "BYb"]), "#od1(0YB BYb)"),
        (Phrase("env", ["0Y0", "0Y0"]), "#od1(0Y0 0Y0)"),
        (Phrase("env", ["BYb", "bYB", "BYb"]), "#od1(BYb bYB BYb)"),
        (Phrase("env", ["0Y0", "BYb"], slop=3), "#od3(0Y0 BYb)"),
    ],
)
def test_stock_terms_and_phrases(doodles, searcher, stock, text):
    query, ids = parse_query(text, doodles.profile, "env"), [piece.id for piece in doodles.pieces()]
    expected = {name for name in ids if positions(query, words_of(doodles.notes(name), doodles.profile))}
    assert {hit["id"] for hit in searcher.search(stock, limit=None)} == expected
    assert bool(expected) == (text not in ("EYE", "QYQ"))


@pytest.mark.parametrize("field", ["env", "all"])
def test_every_word_has_its_true_positions(doodles, searcher, field):
    expected, found = {}, {}
    for piece in doodles.pieces():
        for word, places in words_of(doodles.notes(piece.id), doodles.profile, field).items():
            expected[word, piece.id] = sorted(places)
    for word in map(bytes.decode, searcher.lexicon(field)):
        matcher = Term(field, word).matcher(searcher)
        while matcher.is_active():
            found[word, searcher.stored_fields(matcher.id())["id"]] = [s.start for s in matcher.spans()]
            matcher.next()
    assert found == expected


def test_phrases_agree_with_brute_force(doodles, searcher):
    records = {piece.id: words_of(doodles.notes(piece.id), doodles.profile) for piece in doodles.pieces()}
    rng, common, sizes = random.Random(0), ["0Y0", "0YB", "BYb", "bYB", "BY0", "0Yb", "bY0"], set()
    for _ in range(100):
        words, slop = rng.choices(common, k=rng.choice([2, 3])), rng.choice([1, 2, 3, 6])
        query = Ordered(slop, [Word("env", word) for word in words])
        hits = {hit["id"] for hit in searcher.search(Phrase("env", words, slop=slop), limit=None)}
        assert hits == {name for name, record in records.items() if positions(query, record)}, query
        sizes.add(len(hits))
    assert len(sizes) > 4


def test_a_stock_searcher_gives_our_scores(doodles, search):
    text = "#sum(#od3(0YB BYb) #uw4(0Y0 b?B))"
    expected = {hit.id: hit.score for hit in doodles.search(text)}
    assert search(text) == pytest.approx(expected)
    assert list(search(text, 3).values()) == pytest.approx(list(expected.values())[:3])
    assert search(f"{text}^2") == pytest.approx({name: 2 * score for name, score in expected.items()})
    assert search(f"all:{text}") == {hit.id: hit.score for hit in doodles.search(text, words="all")}


def test_structured_queries_combine_with_stock_ones(search):
    first, second = "#od2(0YB BYb)", "#sum(DYd)"
    one, other = set(search(first)), set(search(second))
    assert one != other
    assert set(search(f"{first} AND {second}")) == one & other
    assert set(search(f"({first} OR {second})", 100)) == one | other
    assert set(search(f"{second} NOT {first}")) == other - one
    assert set(search(f"{second} AND twin")) == other & {"twin"}


def test_a_stock_parser_reports_our_errors(search):
    with pytest.raises(QueryError, match="never closed"):
        search("twin AND #od3(0YB BYb")
    with pytest.raises(QueryError, match="not 'title'"):
        search("title:#od3(0YB BYb)")
