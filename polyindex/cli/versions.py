"""Commands that compare whole pieces: similar, duplicates and split."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polyindex.cli.opening import open_on_shared_disk
from polyindex.cli.outputs import check_outputs
from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JobsOption,
    JsonOption,
    SchedulerOption,
    ShardsOption,
    TopOption,
    WhereOption,
    app,
    load_numba,
    print_json,
    print_table,
    say,
    tell,
)
from polyindex.display.times import clock
from polyindex.progress import show_progress
from polyindex.saving import rows_to_csv, save_csv
from polyindex.search.options import Options

if TYPE_CHECKING:
    from polyindex.versions.results import Cluster, Overlap, Passage, Version

CsvOption = Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Also write the rows as CSV.")]

_PASSAGE_COLUMNS = ["in query>", "in piece>", "shift>", "tempo>"]
_HIT_COLUMNS = ["score>", "relation", "id", "of query>", "of piece>", "passages>", *_PASSAGE_COLUMNS]
_HIT_FIELDS = ["id", "title", "composer", "relation", "score", "convincing", "query_share", "share"]
_PASSAGE_FIELDS = ["query_start", "query_end", "start", "end", "transposition", "tempo_ratio"]
_HIT_HEADER = [*_HIT_FIELDS, "passages", *_PASSAGE_FIELDS]
_MEMBER_FIELDS = ["version", "id", "title", "composer", "copy_of", "closest", "score"]


@app.command()
def similar(
    source: Annotated[
        str, typer.Argument(metavar="ID|FILE", help="A piece of the index, or any music file.")
    ],
    index: IndexOption = DEFAULT_INDEX,
    top: TopOption = Options.top,
    where: WhereOption = None,
    passages: Annotated[bool, typer.Option("--passages", help="List every shared passage.")] = False,
    scheduler: ShardsOption = None,
    csv: CsvOption = None,
    json: JsonOption = False,
) -> None:
    """Find a piece's other versions, and the pieces that share a passage with it."""
    from polyindex.index import Index

    check_outputs([csv] if csv else [], [*index, Path(source)])
    opened = Index.open(index, scheduler=scheduler)
    load_numba()
    hits = opened.similar(source, top=top, where=where)
    if source in opened and os.path.isfile(source):
        tell(f"Searched for the indexed piece {source}. For the file here, write ./{source}")
    if csv:
        _save(csv, _HIT_HEADER, [_hit_record(hit) for hit in hits])
    if json:
        print_json([hit.to_dict() for hit in hits])
    elif hits:
        print_table(["#>", *_HIT_COLUMNS], [[rank, *_hit_cells(hit)] for rank, hit in enumerate(hits, 1)])
        for rank, hit in enumerate(hits if passages else [], 1):
            say("", f"{rank}. {hit.id}")
            print_table(_PASSAGE_COLUMNS, map(_passage_cells, hit.passages))
    if not hits:
        tell("No other piece shares music with it.")
    elif not json and not all(hit.convincing for hit in hits):
        tell("A score with ? may be chance.")


@app.command()
def duplicates(
    index: IndexOption = DEFAULT_INDEX,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Check this folder, archive or file instead. It may be repeated."),
    ] = None,
    where: WhereOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    csv: CsvOption = None,
    json: JsonOption = False,
) -> None:
    """Group the files that are the same piece, or check outside files against the index."""
    check_outputs([csv] if csv else [], [*index, *filter(Path.is_file, against or ())])
    with open_on_shared_disk(index, scheduler) as opened, show_progress() as progress:
        load_numba()
        found: list[Any] = opened.duplicates(
            against=against or None, where=where, jobs=jobs, scheduler=scheduler, progress=progress
        )
        total = len(opened.pieces(where=where))
    if against:
        _report_overlaps(found, csv, table=not json)
    else:
        _report_clusters(found, total, csv, table=not json)
    if json:
        print_json([each.to_dict() for each in found])


@app.command()
def split(
    index: IndexOption = DEFAULT_INDEX,
    test: Annotated[float, typer.Option(metavar="SHARE", help="The share of the pieces to test on.")] = 0.1,
    validation: Annotated[float, typer.Option(metavar="SHARE", help="The share to validate on.")] = 0.0,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed picks other groups.")] = 0,
    where: WhereOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    csv: CsvOption = None,
    json: JsonOption = False,
) -> None:
    """Divide the pieces into training, validation and test sides that share no music."""
    check_outputs([csv] if csv else [], index)
    with open_on_shared_disk(index, scheduler) as opened, show_progress() as progress:
        load_numba()
        rows = opened.split(
            test, validation, seed=seed, where=where, jobs=jobs, scheduler=scheduler, progress=progress
        )
    records: list[list[object]] = [[row.id, row.group, row.side] for row in rows]
    if csv:
        _save(csv, ["id", "group", "side"], records)
    if json:
        print_json([row.to_dict() for row in rows])
    elif rows and not csv:
        print_table(["id", "group>", "side"], records)
    groups, sides = Counter(row.group for row in rows), Counter(row.side for row in rows)
    tell(
        f"Pieces: {len(rows):,}. Groups: {len(groups):,}, the largest of {max(groups.values(), default=0):,}."
        + "".join(
            f" {side.title()}: {size:,} ({size / len(rows):.1%})." for side, size in sides.most_common()
        )
    )


def _report_clusters(clusters: "list[Cluster]", total: int, csv: Path | None, table: bool) -> None:
    members = [(number, each) for number, cluster in enumerate(clusters, 1) for each in cluster.members]
    if csv:
        records = [[number, *(getattr(each, name) for name in _MEMBER_FIELDS)] for number, each in members]
        _save(csv, ["cluster", *_MEMBER_FIELDS], records)
    if table and members:
        print_table(
            ["cluster>", "version>", "id", "copy of", "score>"],
            [
                [number, each.version, each.id, each.copy_of or "", f"{each.score:.3f}"]
                for number, each in members
            ],
        )
    copies = sum(each.copy_of is not None for _, each in members)
    spare = len(members) - len(clusters)
    tell(
        f"Clusters: {len(clusters):,}, with {len(members):,} of {total:,} pieces. Near-identical copies: "
        f"{copies:,}. Further versions: {spare - copies:,}. Different pieces: {total - spare:,}."
    )


def _report_overlaps(overlaps: "list[Overlap]", csv: Path | None, table: bool) -> None:
    if csv:
        blank: list[object] = [None] * len(_HIT_HEADER)
        records = [
            [each.file, each.verdict, *record, each.skipped, each.is_leak]
            for each in overlaps
            for record in [_hit_record(hit) for hit in each.versions] or [blank]
        ]
        _save(csv, ["file", "verdict", *_HIT_HEADER, "skipped", "is_leak"], records)
    if table and (rows := [[each.file, *_hit_cells(hit)] for each in overlaps for hit in each.versions]):
        print_table(["file", *_HIT_COLUMNS], rows)
    counts = Counter(each.verdict for each in overlaps)
    verdicts = ", ".join(f"{verdict}: {count:,}" for verdict, count in counts.most_common())
    tell(f"Files: {len(overlaps):,} ({verdicts}). Leaks: {sum(each.is_leak for each in overlaps):,}.")


def _hit_cells(hit: "Version") -> list[object]:
    score = f"{hit.score:.3f}" + ("" if hit.convincing else "?")
    shares = f"{hit.query_share:.0%}", f"{hit.share:.0%}"
    return [score, hit.relation, hit.id, *shares, len(hit.passages), *_passage_cells(hit.longest)]


def _passage_cells(passage: "Passage") -> list[str]:
    return [
        f"{clock(passage.query_start)}-{clock(passage.query_end)}",
        f"{clock(passage.start)}-{clock(passage.end)}",
        f"{passage.transposition:+d}",
        f"x{passage.tempo_ratio:.2f}",
    ]


def _hit_record(hit: "Version") -> list[object]:
    longest = [getattr(hit.longest, name) for name in _PASSAGE_FIELDS]
    return [*(getattr(hit, name) for name in _HIT_FIELDS), len(hit.passages), *longest]


def _save(path: Path, header: list[str], records: list[list[object]]) -> None:
    save_csv(path, rows_to_csv(header, records))
    tell(f"Wrote {path}.")
