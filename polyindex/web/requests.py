"""The parameters of the API. Their descriptions become its OpenAPI document."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from corpus_tools.limits import MAX_SECONDS
from polyindex.searching import MATCHES, METHODS, PAPER_METHODS, WORDS
from polyindex.web.settings import SETTINGS

Top = Annotated[int, Field(ge=1, le=SETTINGS.max_top, description="How many to give.")]
Where = Annotated[str | None, Field(description="A filter, such as composer:bach.")]
PieceId = Annotated[str, Field(description="A piece's id.")]
Text = Annotated[str, Field(description="Melody text, a pattern's id, or a structured query. Never a path.")]
Match = Annotated[str, Field(description=f"One of {', '.join(MATCHES)}.")]
FileName = Annotated[str, Field(description="The file's name, whose suffix tells its format.")]
Track = Annotated[str | None, Field(description="The track to take, by number or name.")]
Seconds = Annotated[float | None, Field(ge=-MAX_SECONDS, le=MAX_SECONDS, description="In seconds.")]


class SearchOptions(BaseModel):
    """The options of `Index.search`."""

    method: str = Field("melody", description=f"One of {', '.join(METHODS)}.")
    match: Match = "both"
    words: str = Field("env", description=f"The paper's words: {' or '.join(WORDS)}.")
    top: Top = 15
    where: Where = None
    explain: bool = Field(False, description="Whether each hit says how its score arose.")

    def keywords(self) -> dict[str, Any]:
        """The options as `Index.search` takes them. As on the command line, names may have any case."""
        names = {name: getattr(self, name).lower() for name in ("method", "match", "words")}
        return {**names, "top": self.top, "where": self.where, "explain": self.explain}


class TextSearch(SearchOptions):
    q: Text


class FileSearch(SearchOptions):
    name: FileName = "query.mid"
    track: Track = None


class TextMelody(BaseModel):
    q: Text
    match: Match = "both"


class Formulation(BaseModel):
    q: Text
    method: str = Field("nested", description=f"One of {', '.join(PAPER_METHODS)}.")


class FileMelody(BaseModel):
    name: FileName = "query.mid"
    track: Track = None


class Selection(BaseModel):
    id: PieceId
    indices: list[int] = Field(min_length=1, description="Places in the piece's notes, from 0.")


class OnePiece(BaseModel):
    id: PieceId


class SimilarOptions(BaseModel):
    top: Top = 15
    where: Where = None


class SimilarToPiece(SimilarOptions):
    id: PieceId


class SimilarToFile(SimilarOptions):
    name: FileName = "query.mid"


class Page(BaseModel):
    where: Where = None
    offset: int = Field(0, ge=0, description="How many entries to skip.")
    limit: int = Field(25, ge=1, le=SETTINGS.max_page, description="How many entries to give.")


class Excerpt(BaseModel):
    id: PieceId
    format: Literal["midi", "wav"] = Field("midi", description="midi or wav.")
    start: Seconds = None
    end: Seconds = None
    highlight: list[int] = Field([], description="Places in the piece's notes, to set apart as the match.")
    alone: bool = Field(False, description="Whether to leave out all but the highlighted notes.")
