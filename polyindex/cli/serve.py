"""The serve command."""

from typing import Annotated

import typer

from polyindex.cli.shell import DEFAULT_INDEX, IndexOption, ShardsOption, app, tell
from polyindex.extras import require


@app.command()
def serve(
    index: IndexOption = DEFAULT_INDEX,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name that browsers may use. Repeatable.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Requests at once [default: one a core, up to 4]."),
    ] = None,
    scheduler: ShardsOption = None,
) -> None:
    """Serve the web page and its JSON API."""
    require("web", "fastapi", "uvicorn")
    from polyindex.index import Index
    from polyindex.web.server import run

    run(Index.open(index, scheduler=scheduler), host, port, allow_host or [], jobs, tell)
