"""The catalogue command."""

from pathlib import Path
from typing import Annotated

import typer

from polyindex.cli.opening import open_on_shared_disk
from polyindex.cli.outputs import check_outputs
from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JobsOption,
    JsonOption,
    SchedulerOption,
    WhereOption,
    app,
    load_numba,
    print_json,
    tell,
)
from polyindex.exporting import unused_paths
from polyindex.progress import show_progress


@app.command()
def catalogue(
    index: IndexOption = DEFAULT_INDEX,
    where: WhereOption = None,
    html: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write the page here.")] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write a row for each theme here.")
    ] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Write the collection's thematic catalogue, by default as catalogue.html and catalogue.csv."""
    if not (html or csv or json):
        html, csv = unused_paths(Path(), "catalogue", ".html", ".csv")
    outputs = [path for path in (html, csv) if path]
    check_outputs(outputs, index)
    with open_on_shared_disk(index, scheduler) as opened, show_progress() as progress:
        load_numba()
        made = opened.catalogue(where=where, jobs=jobs, scheduler=scheduler, progress=progress)
    if html:
        made.write_html(html)
    if csv:
        made.write_csv(csv)
    if json:
        print_json(made.to_list())
    for line in (*made.remarks, made.summary, *(f"Wrote {path}." for path in outputs)):
        tell(line)
