"""Commands that measure retrieval: evaluate and make-queries."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyindex.cli.opening import open_here_or_on_workers
from polyindex.cli.outputs import check_outputs
from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JobsOption,
    JsonOption,
    MatchOption,
    NotationOption,
    SchedulerOption,
    WhereOption,
    WordsOption,
    app,
    print_json,
    print_table,
    say,
    tell,
)
from polyindex.profile import ENVELOPE, VOICE
from polyindex.progress import show_progress
from polyindex.search.options import Options

if TYPE_CHECKING:
    from polyindex.evaluation import Report

_METHOD_HELP = (
    "melody (the default), patterns, similar, bm25, sum, nested, and, or, modN; also as in nested:all or "
    "melody:pitch, and as in nested@DIR on an index of its own. Give it again to compare with the first."
)
_COMPARE_HELP = "Another system's TREC run, to report beside the methods. It may be given again."


@app.command("evaluate")
def evaluate_command(
    qrels: Annotated[Path, typer.Option(metavar="FILE", help="The relevant pieces, in TREC format.")],
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE|DIR", help="JSON Lines, or a folder of MIDI files.")
    ] = None,
    index: IndexOption = DEFAULT_INDEX,
    method: Annotated[list[str] | None, typer.Option(metavar="M", help=_METHOD_HELP)] = None,
    compare: Annotated[list[Path] | None, typer.Option(metavar="RUN", help=_COMPARE_HELP)] = None,
    match: MatchOption = Options.match,
    notation: NotationOption = Options.notation,
    words: WordsOption = Options.words,
    where: WhereOption = None,
    top: Annotated[int, typer.Option(min=15, metavar="N", help="Hits kept for runs and curves.")] = 15,
    per_query: Annotated[bool, typer.Option("--per-query", help="Print a row for each query too.")] = False,
    run: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a TREC run for each method.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a web page.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write the per-query rows.")] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Measure how well methods find the relevant pieces."""
    from polyindex.evaluation.experiment import choose_entrants, evaluate
    from polyindex.evaluation.report import run_paths

    entrants = choose_entrants(
        [method], compare, Options(match=match, words=words), has_queries=bool(queries)
    )
    labels, inputs = [each.method.label for each in entrants], [each.path for each in entrants]
    outputs = [*(run_paths(run, labels) if run and run.name else [run]), report, csv]
    check_outputs(list(filter(None, outputs)), list(filter(None, (queries, qrels, *index, *inputs))))
    if index[1:]:
        tell(f"The {len(index)} indexes are searched as one. To compare them, give --method M@DIR for each.")
    own_indexes = [each.path for each in entrants if not each.method.is_outside]
    needs_index = index != DEFAULT_INDEX or not own_indexes or None in own_indexes
    common = open_here_or_on_workers(index, scheduler) if needs_index else nullcontext()
    with common as opened, show_progress() as progress:
        found = evaluate(
            opened,
            queries,
            qrels,
            methods=method,
            compare=compare,
            match=match,
            notation=notation,
            words=words,
            where=where,
            top=top,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    if run:
        found.write_runs(run)
    if report:
        found.write_html(report)
    if csv:
        found.write_csv(csv)
    if json:
        print_json(found.to_list())
    else:
        if per_query:
            _print_rows(found)
            say("")
        say(*str(found).split("\n"))
    if any(outputs):
        tell(f"Wrote {', '.join(str(path) for path in outputs if path)}.")


def _print_rows(report: "Report") -> None:
    rows = (
        [
            result.method,
            row.query,
            row.ranks[0] if row.ranks else "-",
            len(row.ranks),
            len(row.relevant),
            row.hits[0][0] if row.hits else row.error,
        ]
        for result in report
        for row in result.rows
    )
    print_table(["method", "query", "first relevant>", "found>", "relevant>", "first hit"], rows)


@app.command("make-queries")
def make_queries_command(
    out: Annotated[Path, typer.Argument(help="A folder for queries.jsonl and qrels.txt, or NAME.jsonl.")],
    index: IndexOption = DEFAULT_INDEX,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many queries to make.")] = 100,
    errors: Annotated[
        bool, typer.Option("--errors", help="Add wrong, dropped and extra notes, and uneven timing.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another seed draws other phrases.")] = 0,
    where: WhereOption = None,
    json: JsonOption = False,
) -> None:
    """Draw known-item queries and their qrels from the index."""
    from polyindex.evaluation.known_items import make_queries, new_paths
    from polyindex.index import Index

    check_outputs(list(new_paths(out)), index)
    with Index.open(index) as opened:
        made = make_queries(opened, count=count, errors=errors, seed=seed, where=where)
        fields = opened.profile.words
    queries, qrels = map(str, made.write(out))
    if len(made.queries) < count:
        tell(f"warning: the pieces gave only {len(made.queries):,} different phrases")
    if json:
        print_json({"count": len(made.queries), "queries": queries, "qrels": qrels})
        return
    say(f"Queries written: {len(made.queries):,}. To run them:")
    indexes = [word for folder in index for word in ("--index", str(folder))]
    method = [] if VOICE in fields else ["--method", "nested" if ENVELOPE in fields else "nested:all"]
    say(f"  polyindex evaluate {shlex.join([*indexes, '--queries', queries, '--qrels', qrels, *method])}")
