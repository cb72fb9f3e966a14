"""The routes under ``/api``. A route's docstring is its entry in the OpenAPI document."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Annotated, Any, NoReturn
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from polyindex.search.source import RemoteText, Upload
from polyindex.web import answers, engravings, finding, melodies, requests, results
from polyindex.web.worker import Task

router = APIRouter(prefix="/api")

_FILE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "The bytes of a MIDI file, a score, a point set, a recording or a pitch track.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
_MAX_WARNING = 300  # characters; proxies refuse long headers
_FORMATS = {
    "midi": ("audio/midi", "mid"),
    "wav": ("audio/wav", "wav"),
    "svg": ("image/svg+xml", "svg"),
    "musicxml": ("application/vnd.recordare.musicxml+xml", "musicxml"),
}


async def _json(request: Request, task: Task, *arguments: Any) -> Response:
    return await _respond(request, "application/json", task, *arguments)


async def _respond(request: Request, media_type: str, task: Task, *arguments: Any) -> Response:
    """Run a task for as long as its client waits."""
    work = asyncio.create_task(request.app.state.runner.run(task, *arguments))
    leaving = asyncio.create_task(_raise_when_gone(request))
    try:
        await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
        answer = (work if work.done() else leaving).result()
    finally:
        work.cancel()
        leaving.cancel()
    response = Response(answer.body, media_type=media_type)
    for warning in answer.warnings:
        response.headers.append("Polyindex-Warning", ascii(warning[:_MAX_WARNING])[1:-1])
    return response


async def _raise_when_gone(request: Request) -> NoReturn:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect


@router.get("/search")
async def search(request: Request, asked: Annotated[requests.TextSearch, Query()]) -> Response:
    """The hits, best first, exactly as `polyindex search --json` prints them."""
    return await _json(request, answers.search, asked)


@router.post("/search", openapi_extra=_FILE_BODY)
async def search_by_file(request: Request, asked: Annotated[requests.FileSearch, Query()]) -> Response:
    """The hits for the melody of the file in the body."""
    return await _json(request, answers.search_file, asked, Upload(await request.body(), asked.name))


@router.get("/results")
async def search_with_rolls(request: Request, asked: Annotated[requests.TextResults, Query()]) -> Response:
    """`read_as`, `remarks` and `hits`. Each hit also has its piece's `stamp`, and the `roll` of its passage's
    first 40 seconds. It and its `places` have `missed_notes` and `altered_notes` (matched to another pitch),
    as rows of onset, pitch and duration. A roll has `start`, `end`, `bars`, and lists of its notes' `index`,
    `onset`, `duration`, `pitch`, `velocity` and `track`. With `width`, the first hits have an `engraving`."""
    return await _json(request, results.of_text, asked)


@router.get("/find")
async def find(request: Request, asked: Annotated[requests.TextFind, Query()]) -> Response:
    """Every exact occurrence, or the counts by a field, as `polyindex find --json` or `--csv` gives them."""
    return await _stream_found(request, asked, RemoteText(asked.q))


@router.post("/find", openapi_extra=_FILE_BODY)
async def find_by_file(request: Request, asked: Annotated[requests.FileFind, Query()]) -> Response:
    """Every exact occurrence of the melody of the file in the body."""
    return await _stream_found(request, asked, Upload(await request.body(), asked.name))


@router.get("/occurrences")
async def page_of_occurrences(request: Request, asked: Annotated[requests.FindPage, Query()]) -> Response:
    """The numbers of `occurrences` and of their `pieces`, the `total` of rows or counts, a page of those as
    `items`, and any `remarks`."""
    return await _json(request, finding.find_page, asked)


async def _stream_found(request: Request, asked: requests.Find, source: RemoteText | Upload) -> Response:
    """The first part is made at once, so that a mistake gets its status. A later error breaks the stream."""
    first = await _json(request, finding.find_part, asked, source, None)

    async def parts(body: bytes) -> AsyncIterator[bytes]:
        while True:
            part = json.loads(body)
            yield part["text"].encode()
            if not part["next"]:
                return
            body = (await request.app.state.runner.run(finding.find_part, asked, source, part["next"])).body

    media_type = "text/csv" if asked.format == "csv" else "application/json"
    response = StreamingResponse(parts(bytes(first.body)), media_type=media_type)
    response.raw_headers += [header for header in first.raw_headers if header[0] == b"polyindex-warning"]
    if asked.format == "csv":
        response.headers["Content-Disposition"] = "attachment; filename=occurrences.csv"
    return response


@router.post("/results", openapi_extra=_FILE_BODY)
async def file_search_with_rolls(
    request: Request, asked: Annotated[requests.FileResults, Query()]
) -> Response:
    """The same for the file in the body. If that is sung, each hit's `sung_line` has rows of time and pitch,
    moved onto its notes."""
    return await _json(request, results.of_file, asked, Upload(await request.body(), asked.name))


@router.get("/melody")
async def melody_of_text(request: Request, asked: Annotated[requests.TextMelody, Query()]) -> Response:
    """How a query is read: its `text`, its `notes` as rows of onset, pitch and duration, their `names`,
    `has_rhythm`, `has_octaves`, and a `remark`."""
    return await _json(request, answers.text_melody, asked)


@router.post("/melody", openapi_extra=_FILE_BODY)
async def melody_of_file(request: Request, asked: Annotated[requests.FileMelody, Query()]) -> Response:
    """The top line of the file in the body, as a melody with rounded lengths, the file's `tracks`, and
    whether the line `is_cut` short. If the file `is_sung`, the melody is the notes that were heard."""
    return await _json(request, answers.file_melody, asked, Upload(await request.body(), asked.name))


@router.get("/formulation")
async def formulation(request: Request, asked: Annotated[requests.Formulation, Query()]) -> Response:
    """The `text` of the structured query that one of the paper's methods makes of a melody."""
    return await _json(request, answers.formulation, asked)


@router.post("/selection")
async def melody_of_selection(request: Request, asked: requests.Selection) -> Response:
    """Some of a piece's notes, as a melody or passage with rounded lengths."""
    return await _json(request, answers.selection_melody, asked)


@router.post("/selection/results")
async def selection_search_with_rolls(
    request: Request, asked: Annotated[requests.Results, Query()], selection: requests.Selection
) -> Response:
    """As `/api/results`, for some of a piece's notes. The first hit is those notes, and has `is_source`."""
    return await _json(request, results.of_selection, asked, selection)


@router.post("/selection/roll")
async def roll_of_selection(request: Request, asked: requests.Selection) -> Response:
    """The roll of the passage around some of a piece's notes."""
    return await _json(request, results.place, asked)


@router.get("/examples")
async def example_queries(request: Request) -> Response:
    """A few melodies from the index, each with its piece's `id`, `title`, `composer` and `indices`."""
    return await _json(request, melodies.examples)


@router.get("/piece")
async def piece(request: Request, asked: Annotated[requests.OnePiece, Query()]) -> Response:
    """A piece's entry, with its `stamp`, the `roll` of all its notes and its `patterns`."""
    return await _json(request, answers.piece, asked)


@router.get("/similar")
async def versions_of_piece(request: Request, asked: Annotated[requests.SimilarToPiece, Query()]) -> Response:
    """A piece's other versions and the passages that they share, as `similar --json` prints them."""
    return await _json(request, answers.similar, asked)


@router.get("/versions")
async def all_versions(request: Request, asked: Annotated[requests.OnePiece, Query()]) -> Response:
    """Every convincing hit of `/api/similar` and the closest of the rest, each with its piece's `stamp`."""
    return await _json(request, answers.all_versions, asked)


@router.post("/similar", openapi_extra=_FILE_BODY)
async def versions_of_file(request: Request, asked: Annotated[requests.SimilarToFile, Query()]) -> Response:
    """The versions of the file in the body."""
    return await _json(request, answers.similar_to_file, asked, Upload(await request.body(), asked.name))


@router.get("/pieces")
async def list_pieces(request: Request, page: Annotated[requests.Page, Query()]) -> Response:
    """The `total` of pieces that pass the filter, and a page of them as `items`, in order of id."""
    return await _json(request, answers.pieces, page)


@router.get("/patterns")
async def list_patterns(request: Request, page: Annotated[requests.Page, Query()]) -> Response:
    """The `total` of patterns that pass the filter, and a page of them as `items`, piece by piece."""
    return await _json(request, answers.patterns, page)


@router.get("/excerpt", response_class=Response)
async def excerpt(request: Request, asked: Annotated[requests.Excerpt, Query()]) -> Response:
    """A piece or a passage as a MIDI file, with the highlighted notes on their own track, or its first two
    minutes as a WAV file, with those notes louder; or as staff notation in SVG or MusicXML, with those
    notes coloured."""
    media_type, suffix = _FORMATS[asked.format]
    stem = re.sub(r"\W+", "-", re.sub(r"\.\w+$", "", asked.id))[-60:].strip("-") or "excerpt"
    response = await _respond(request, media_type, answers.excerpt, asked)
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(stem)}.{suffix}"
    return response


@router.get("/engraving")
async def engrave_query(request: Request, asked: Annotated[requests.QueryEngraving, Query()]) -> Response:
    """A query in staff notation: its `svg`, a `label` such as "bars 3 to 5", `remarks` and `is_cut`."""
    return await _json(request, engravings.of_query, asked)


@router.post("/engraving")
async def engrave_passage(request: Request, asked: requests.PassageEngraving) -> Response:
    """The same for a hit, a theme, or a stretch of a piece from `start` to `end`."""
    return await _json(request, engravings.of_passage, asked)


@router.get("/info")
async def totals(request: Request) -> Response:
    """The numbers of `pieces`, `notes`, `patterns` and `words`, and the metadata `fields` for filters."""
    return await _json(request, answers.info)
