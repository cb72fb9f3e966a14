"""The application: the API, the page's files, and errors as messages."""

import logging
import mimetypes
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from corpus_tools.errors import ReadError
from polyindex.errors import InputError, NotFoundError, PolyindexError, StoreError
from polyindex.escaping import plain
from polyindex.index import Index
from polyindex.web.api import router
from polyindex.web.guard import Guard
from polyindex.web.running import Runner
from polyindex.web.settings import SETTINGS
from polyindex.web.stamps import ChangedError

STATIC = Path(__file__).parent / "static"
_PAGES = ("/", "/piece", "/pieces", "/patterns", "/docs")
_STATUSES: dict[type, int] = {NotFoundError: 404, ChangedError: 409}


def create_app(index: Index, *, hosts: Iterable[str] = (), jobs: int = 1) -> FastAPI:
    """An ASGI application that serves `index`.

    Parameters
    ----------
    hosts
        The names by which it may be reached, beside the loopback ones.
    jobs
        How many requests take their turn at once, each in a worker process.
    """

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.runner = Runner(index, jobs)
        try:
            yield
        finally:
            app.state.runner.close()

    # FastAPI's own documentation pages load scripts from a CDN, so the page shows the document itself.
    app = FastAPI(title="polyindex", version="1", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.add_middleware(Guard, hosts=tuple(hosts))
    app.include_router(router)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, which stops modules
    app.mount("/static", StaticFiles(directory=STATIC))
    for path in _PAGES:
        app.add_api_route(path, _page, include_in_schema=False)
    for kind in (PolyindexError, ReadError, RequestValidationError, TimeoutError, ClientDisconnect):
        app.add_exception_handler(kind, _error_to_response)
    return app


async def _page() -> FileResponse:
    return FileResponse(STATIC / "index.html")


async def _error_to_response(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, f['loc'][1:] or f['loc']))}: {f['msg']}" for f in error.errors()[:3])
        status, message = 422, "; ".join(faults)
    elif isinstance(error, InputError | ReadError):
        status, message = _STATUSES.get(type(error), 400), str(error)
    elif isinstance(error, TimeoutError):
        status, message = (
            504,
            f"the request was stopped after {SETTINGS.max_seconds:g} seconds, the server's limit",
        )
    elif isinstance(error, ClientDisconnect):
        status, message = 400, "the client has left"
    else:
        logging.getLogger("polyindex").error("error: %s", plain(error))
        hidden = isinstance(error, StoreError)  # its message holds the server's paths
        status, message = 503, "the index cannot be read: see the server's output" if hidden else str(error)
    return JSONResponse({"detail": message.encode(errors="backslashreplace").decode()}, status)
