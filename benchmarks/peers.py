"""Writing postings and the nested query, against tantivy and stock Whoosh on the same words.

    python -m benchmarks.peers CORPUS QUERIES [--pieces N] [--whoosh-pieces N]

QUERIES is a folder of ``.jsonl`` query sets; those without a rhythm, whose words have wildcards, are left
out. Making the words, and each engine's input, is never timed: ours takes integer codes, and the peers text.

Writing is CPU time over all threads. tantivy is timed on plain text, its fastest input, although text
cannot put several words at one position. It is searched in a second index, written from ready tokens at
their true positions, where a phrase with one word of gap and a slop of 1 is exactly ``#od3``.
A query's time is its fastest in several passes over all the queries, for the best 15 records and scores.
Neither engine keeps results from one pass to the next.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from whoosh import analysis, fields
from whoosh import index as whoosh_index
from whoosh import query as whoosh_query

from corpus_tools.melody import read_melody
from polyindex import Index
from polyindex.evaluation.queries import read_queries
from polyindex.query.formulations import melody_to_words, nested
from polyindex.query.operators import Word
from polyindex.query.settings import SETTINGS
from polyindex.store.inverting import invert
from polyindex.store.snapshot import RecordSet
from polyindex.store.tables import write_tables
from polyindex.words import Words
from polyindex.words.fields import paper_encoding

TOP = 15
PASSES = 5
BATCH_WORDS = 1 << 24  # as in a new segment
TANTIVY_HEAP = 2_000_000_000  # large, so that it writes as few segments as it can
TOKEN = b'{"offset_from":0,"offset_to":0,"position_length":1,"position":%b,"text":"%b"},'
DIGITS = 8


def build_index(corpus: Path, pieces: int, folder: Path) -> Index:
    """An index of envelope words alone, of the corpus or of evenly spaced files in it."""
    folder.mkdir()
    (folder / "env.toml").write_text('words = ["env"]\npatterns = ""\n')
    index = Index.create(folder / "polyindex", folder / "env.toml")
    files = sorted(corpus.rglob("*.mid"))
    index.add(*(files[:: max(len(files) // pieces, 1)][:pieces] if pieces else [corpus]), jobs=1)
    return index


def read_words(index: Index) -> Iterator[Words]:
    """Each piece's words, as they are made."""
    pieces, encoding = index.snapshot.pieces, paper_encoding(index.profile.paper)
    return (encoding.encode(pieces.notes(number)) for number in pieces)


def spell_words(index: Index) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each piece's distinct words in order, as rows of letters, and their positions."""
    alphabets = paper_encoding(index.profile.paper).alphabets
    for words in read_words(index):
        keys = np.unique(words.positions.astype(np.int64) << 32 | words.codes)
        digits = np.unravel_index(keys & 0xFFFFFFFF, [len(alphabet) for alphabet in alphabets])
        letters = [np.frombuffer(a.encode(), np.uint8)[d] for a, d in zip(alphabets, digits, strict=True)]
        yield np.column_stack(letters), keys >> 32


def as_text(letters: np.ndarray, _: np.ndarray) -> str:
    """Words with spaces between them."""
    return np.pad(letters, ((0, 0), (0, 1)), constant_values=ord(" ")).tobytes().decode()


def as_tokens(letters: np.ndarray, positions: np.ndarray) -> str:
    """A tantivy document of ready tokens."""
    template = TOKEN % (b"#" * DIGITS, b"@" * letters.shape[1])
    rows = np.tile(np.frombuffer(template, np.uint8), (len(letters), 1))
    powers = 10 ** np.arange(DIGITS)[::-1]
    leading = (positions[:, None] < powers) & (powers > 1)
    number, word = template.index(b"#"), template.index(b"@")
    rows[:, number : number + DIGITS] = np.where(
        leading, ord(" "), positions[:, None] // powers % 10 + ord("0")
    )
    rows[:, word : word + letters.shape[1]] = letters
    return '{"env":{"text":"","tokens":[' + rows.tobytes()[:-1].decode() + "]}}"


def cpu_seconds(consume: Callable[[Iterator[Any]], Any], inputs: Iterable[Any]) -> float:
    """The CPU time that `consume` takes in all threads, less the time to make its inputs."""
    making = 0.0

    def supply() -> Iterator[Any]:
        nonlocal making
        start = time.thread_time()
        for item in inputs:
            making += time.thread_time() - start
            yield item
            start = time.thread_time()

    start = time.process_time()
    consume(supply())
    return time.process_time() - start - making


def write_ours(path: Path, records: Iterator[Words]) -> None:
    """Invert and write, a segment at a time."""

    def tables() -> Iterator[tuple[str, Any]]:
        while True:
            batch, size = [], 0
            while size < BATCH_WORDS and (words := next(records, None)) is not None:
                batch.append(words)
                size += len(words.codes)
            if not batch:
                return
            field = invert(batch)
            yield from field.tables("env")

    write_tables(path, tables())


def write_tantivy(folder: Path, documents: Iterator[str], *, tokens: bool) -> tantivy.Index:
    """Index text, or the JSON of `as_tokens`, with one indexing thread."""
    folder.mkdir()
    schema = tantivy.SchemaBuilder().add_text_field("env", tokenizer_name="whitespace").build()
    index = tantivy.Index(schema, str(folder))
    writer = index.writer(TANTIVY_HEAP, 1)
    for document in documents:
        if tokens:
            writer.add_json(document)
        else:
            writer.add_document(tantivy.Document(env=document))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def as_lines(letters: np.ndarray, positions: np.ndarray) -> str:
    """A line for each position, with its words."""
    lines = np.split(letters, np.flatnonzero(np.diff(positions)) + 1)
    return "\n".join(as_text(line, positions) for line in lines)


class LineTokenizer(analysis.Tokenizer):
    """Reads `as_lines` for Whoosh."""

    def __call__(self, value: str, **options: Any) -> Iterator[analysis.Token]:
        token = analysis.Token(**options)
        for token.pos, line in enumerate(value.splitlines()):
            for token.text in line.split():
                yield token


def write_whoosh(folder: Path, documents: Iterator[str]) -> None:
    """Index with Whoosh's own codec."""
    folder.mkdir()
    schema = fields.Schema(env=fields.TEXT(analyzer=LineTokenizer()))
    with whoosh_index.create_in(folder, schema).writer(limitmb=1024) as writer:
        for document in documents:
            writer.add_document(env=document)


def pairs_of(words: Sequence[str]) -> list[Sequence[str]]:
    """The groups of the nested query."""
    return [words[start : start + 2] for start in range(0, len(words), 2)]


def our_query(words: Sequence[str]) -> Any:
    """The nested query."""
    return nested([Word("env", word) for word in words])


def tantivy_query(schema: tantivy.Schema, words: Sequence[str]) -> tantivy.Query:
    """Any of the pairs, each as a phrase."""
    slop = SETTINGS.nested_window // 2
    parts = [
        tantivy.Query.phrase_query(schema, "env", [(0, pair[0]), (1 + slop, pair[1])], slop)
        if len(pair) == 2
        else tantivy.Query.term_query(schema, "env", pair[0], "freq")
        for pair in pairs_of(words)
    ]
    return tantivy.Query.boolean_query([(tantivy.Occur.Should, part) for part in parts])


def stock_query(words: Sequence[str]) -> Any:
    """The same in stock Whoosh."""
    return whoosh_query.Or(
        [
            whoosh_query.Phrase("env", list(pair), slop=SETTINGS.nested_window)
            if len(pair) == 2
            else whoosh_query.Term("env", pair[0])
            for pair in pairs_of(words)
        ]
    )


def latencies(
    runs: dict[str, tuple[Callable[[Any], Any], Sequence[Any]]], passes: int = PASSES
) -> dict[str, np.ndarray]:
    """Each run's median and p95, in milliseconds. The runs take turns, so that they meet the same load."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(passes):
        for name, (search, queries) in runs.items():
            for query in queries:
                start = time.perf_counter()
                search(query)
                times[name].append(time.perf_counter() - start)
    return {
        name: 1e3 * np.percentile(np.reshape(found, (passes, -1)).min(axis=0), [50, 95])
        for name, found in times.items()
    }


def print_latencies(label: str, ours: np.ndarray, peer: str, theirs: np.ndarray) -> None:
    """One comparison of medians and of p95s."""
    for name, mine, other in zip(("median", "p95"), ours, theirs, strict=True):
        print(f"  {label}, {name}: {mine:.3f} ms, {peer} {other:.3f} ms: {other / mine:.1f}x")


def print_agreement(pieces: RecordSet, ours: Sequence[Any], counts: Sequence[int]) -> None:
    """How many queries match as many pieces as the peer's `counts`, to show that both do the same work."""
    mine = [len(query.rank(pieces, pieces.live, len(pieces)).numbers) for query in ours]
    print(
        f"  {len(ours):,} queries; both engines match equally many pieces in {sum(np.equal(mine, counts)):,}"
    )


def compare_writing(index: Index, folder: Path, peer: str, seconds: float) -> None:
    """Time our writing, and print it beside a peer's `seconds`."""
    postings = int(index.snapshot.pieces.column("env.length").sum())
    invert([next(read_words(index))])  # loads the kernels
    ours = cpu_seconds(partial(write_ours, folder / "tables"), read_words(index))
    print(f"{len(index):,} pieces, {postings:,} postings")
    rates = f"{postings / ours / 1e6:.1f} M/s, {peer} {postings / seconds / 1e6:.3f} M/s"
    print(f"  writing postings: {rates}: {seconds / ours:.1f}x", flush=True)


def compare_tantivy(index: Index, folder: Path, melodies: list[Any]) -> None:
    """Print the ratios to tantivy."""
    texts = (as_text(*piece) for piece in spell_words(index))
    compare_writing(
        index, folder, "tantivy", cpu_seconds(partial(write_tantivy, folder / "text", tokens=False), texts)
    )
    peer = write_tantivy(folder / "tokens", (as_tokens(*piece) for piece in spell_words(index)), tokens=True)
    searcher, schema, pieces = peer.searcher(), peer.schema, index.snapshot.pieces
    words = [melody_to_words(melody, index.profile) for melody in melodies]
    ours, theirs = [our_query(found) for found in words], [tantivy_query(schema, found) for found in words]
    print_agreement(pieces, ours, [searcher.search(query, 1).count for query in theirs])
    print(f"  segments: {len(pieces.segments)}, tantivy {searcher.num_segments}")
    times = latencies(
        {
            "ours": (lambda query: query.rank(pieces, pieces.live, TOP), ours),
            "theirs": (lambda query: searcher.search(query, TOP, False).hits, theirs),
            "ours, built": (lambda found: our_query(found).rank(pieces, pieces.live, TOP), words),
            "theirs, built": (
                lambda found: searcher.search(tantivy_query(schema, found), TOP, False).hits,
                words,
            ),
        }
    )
    print_latencies("nested query", times["ours"], "tantivy", times["theirs"])
    print_latencies(
        "with building the query from words", times["ours, built"], "tantivy", times["theirs, built"]
    )
    median, p95 = latencies({"hits": (partial(index.search, method="nested"), melodies)}, 1)["hits"]
    print(f"  Index.search, melody to {TOP} hits with places: median {median:.2f} ms, p95 {p95:.2f} ms")


def compare_whoosh(index: Index, folder: Path, melodies: list[Any]) -> None:
    """Print the ratios to stock Whoosh."""
    documents = (as_lines(*piece) for piece in spell_words(index))
    compare_writing(
        index, folder, "stock Whoosh", cpu_seconds(partial(write_whoosh, folder / "stock"), documents)
    )
    pieces, words = index.snapshot.pieces, [melody_to_words(melody, index.profile) for melody in melodies]
    ours, theirs = [our_query(found) for found in words], [stock_query(found) for found in words]
    with whoosh_index.open_dir(folder / "stock").searcher() as searcher:
        print_agreement(pieces, ours, [len(searcher.search(query, limit=None)) for query in theirs])
        runs = {
            "ours": (lambda query: query.rank(pieces, pieces.live, TOP), ours),
            "theirs": (partial(searcher.search, limit=TOP), theirs),
        }
        times = latencies(runs, 2)
    print_latencies("nested query", times["ours"], "stock Whoosh", times["theirs"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--pieces", type=int, default=1000, help="the sample for tantivy; 0 for every piece")
    parser.add_argument(
        "--whoosh-pieces", type=int, default=30, help="the sample for stock Whoosh; 0 for none"
    )
    options = parser.parse_args()
    queries = (
        query for path in sorted(options.queries.glob("*.jsonl")) for query in read_queries(path).values()
    )
    melodies = [melody for melody in map(read_melody, queries) if melody.has_rhythm and len(melody.notes) > 3]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch) / "tantivy"
        compare_tantivy(build_index(options.corpus, options.pieces, folder), folder, melodies)
        if options.whoosh_pieces:
            folder = Path(scratch) / "whoosh"
            compare_whoosh(build_index(options.corpus, options.whoosh_pieces, folder), folder, melodies)


if __name__ == "__main__":
    main()
