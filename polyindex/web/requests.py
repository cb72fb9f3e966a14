"""The parameters of the API. Their descriptions become its OpenAPI document."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, WithJsonSchema, create_model

from corpus_tools.limits import MAX_SECONDS
from polyindex.concordance.rule import RULE_OPTIONS
from polyindex.search.options import OPTIONS, PAPER_METHODS
from polyindex.web.settings import SETTINGS

Top = Annotated[int, Field(ge=1, le=SETTINGS.max_top, description=OPTIONS["top"].metadata["help"])]
Where = Annotated[str | None, Field(description=OPTIONS["where"].metadata["help"])]
PieceId = Annotated[str, Field(description="A piece's id.")]
Text = Annotated[str, Field(description="Melody text, a pattern's id, or a structured query. Never a path.")]
FileName = Annotated[str, Field(description="The file's name, whose suffix tells its format.")]
Width = Annotated[int, Field(ge=200, le=4000, description="The longest line of music, in pixels.")]
Seconds = Annotated[float | None, Field(ge=-MAX_SECONDS, le=MAX_SECONDS, description="In seconds.")]
NoteRow = tuple[FiniteFloat, Annotated[int, Field(ge=0, le=127)], FiniteFloat]
NoteRowText = Annotated[
    NoteRow, BeforeValidator(lambda text: str(text).split(":")), WithJsonSchema({"type": "string"})
]


class WithOptions(BaseModel):
    """A request with some of a search's options."""

    def keywords(self) -> dict[str, Any]:
        """The options as `Index.search` takes them."""
        return {name: value for name, value in self if name in OPTIONS}


def _options(*names: str) -> Any:
    """A model with these of a search's options."""
    fields: dict[str, Any] = {
        name: (
            Top if name == "top" else option.type,
            Field(option.default, description=option.metadata["help"]),
        )
        for name, option in OPTIONS.items()
        if name in names
    }
    return create_model("Options", __base__=WithOptions, **fields)


_AllOptions: Any = _options(*OPTIONS)
_Notation: Any = _options("notation")
_Reading: Any = _options("match", "notation")
_Line: Any = _options("track", "top_line")
_TopAndWhere: Any = _options("top", "where")


class TextSearch(_AllOptions):
    q: Text


class FileSearch(_AllOptions):
    name: FileName = "query.mid"


class Results(_AllOptions):
    width: Width | None = Field(None, description="Engrave the first hits, in lines of so many pixels.")


class TextResults(Results, TextSearch):
    pass


class FileResults(Results, FileSearch):
    pass


_RULE_FIELDS: dict[str, Any] = {
    name: (option.type, Field(option.default, description=option.metadata["help"]))
    for name, option in RULE_OPTIONS.items()
}
_Rule: Any = create_model("Rule", __base__=_options("where", "track", "notation"), **_RULE_FIELDS)


class Find(_Rule):
    count_by: str | None = Field(None, description="Give counts and rates by this field, not rows.")
    format: Literal["json", "csv"] = Field("json", description="json or csv.")
    offset: int = Field(0, ge=0, description="How many rows to skip.")
    limit: int | None = Field(None, ge=1, description="How many rows to give; by default all.")


class TextFind(Find):
    q: Annotated[str, Field(description="Melody text, where ? is any note, or a pattern's id. Never a path.")]


class FindPage(_Rule):
    q: Annotated[str, Field(description="As for `/api/find`.")]
    count_by: str | None = Field(None, description="List counts and rates by this field, not rows.")
    offset: int = Field(0, ge=0, description="How many to skip.")
    limit: int = Field(25, ge=1, le=SETTINGS.max_page, description="How many to give.")


class FileFind(Find):
    name: FileName = "query.mid"


class TextMelody(_Reading):
    q: Text


class Formulation(_Notation):
    q: Text
    method: str = Field("nested", description=f"One of {', '.join(PAPER_METHODS)}.")


class FileMelody(_Line):
    name: FileName = "query.mid"


class OnePiece(BaseModel):
    id: PieceId
    stamp: str = Field(
        "", description="The piece's `stamp` in an earlier answer. If it has changed, status 409."
    )


class Selection(OnePiece):
    indices: list[int] = Field(min_length=1, description="Places in the piece's notes, from 0.")


class SimilarToPiece(_TopAndWhere):
    id: PieceId


class SimilarToFile(_TopAndWhere):
    name: FileName = "query.mid"


class Page(BaseModel):
    where: Where = None
    offset: int = Field(0, ge=0, description="How many entries to skip.")
    limit: int = Field(25, ge=1, le=SETTINGS.max_page, description="How many entries to give.")


_MARKED_ROWS = "To mark in notation: those of a hit of `/api/results`, each as onset:pitch:duration."


class Excerpt(OnePiece):
    format: Literal["midi", "wav", "svg", "musicxml"] = Field(
        "midi", description="midi, wav, svg or musicxml."
    )
    start: Seconds = None
    end: Seconds = None
    highlight: list[int] = Field([], description="Places in the piece's notes, to set apart as the match.")
    altered_notes: list[NoteRowText] = Field([], description=_MARKED_ROWS)
    missed_notes: list[NoteRowText] = Field([], description=_MARKED_ROWS)
    alone: bool = Field(False, description="Whether to leave out all but the highlighted notes.")


class QueryEngraving(TextMelody):
    width: Width = 900


class PassageEngraving(OnePiece):
    indices: list[int] = Field([], description="Places in the piece's notes, to colour as the match.")
    start: Seconds = None
    end: Seconds = None
    altered_notes: list[NoteRow] = Field([], description="As in a hit of `/api/results`.")
    missed_notes: list[NoteRow] = Field([], description="As in a hit of `/api/results`.")
    alone: bool = Field(False, description="Whether to show only the notes of `indices`, as for a theme.")
    whole: bool = Field(False, description="Whether to show every part and bar, however many there are.")
    width: Width = 900
