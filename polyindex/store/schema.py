"""The Whoosh schema, and each record's Whoosh document."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from whoosh import analysis, columns, fields, formats

from corpus_tools.cells import read_cell
from polyindex.errors import StoreError
from polyindex.profile import WORD_FIELDS, Profile

TEXT_FIELDS = ("path", "title", "composer")
#: The built-in fields that hold a number, for each kind of record.
NUMBERS = {"piece": ("notes", "seconds"), "pattern": ("size", "category_size", "occurrences", "rating")}
PATTERN_KINDS = ("section", "theme", "subject", "countersubject", "motif", "pattern")
#: Names that metadata cannot take.
RESERVED = frozenset(
    {"id", "path", "record", "piece", "kind", "self", *NUMBERS["piece"], *NUMBERS["pattern"]}
    | {prefix + field for prefix in ("", "pattern_") for field in WORD_FIELDS}
)
#: How a `corpus_tools.cells.Reading` is stored.
READING = np.dtype([("scale", "u1"), ("low", "<f8"), ("high", "<f8"), ("style", "u1")])

_TOKEN = re.compile(r"\d+|[^\W\d_]+")
# The key of C# is not C, and 92.5 does not hold a 5.
_METADATA_TOKEN = re.compile(rf"\b[a-g]#|(?<![\d.])\d+\.\d+(?![\d.])|{_TOKEN.pattern}")
_ACCIDENTALS = str.maketrans("♯♭", "#b")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKES = str.maketrans("łøđ", "lod")  # Unicode does not take these apart
_MAX_TOKEN = 200  # characters; Whoosh cannot store a term of any length


def _fold(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_STROKES)


class NameTokenizer(analysis.Tokenizer):
    """Splits into runs of letters or digits, without case or accents.

    In metadata, a note's name keeps its accidental, and a number loses its leading zeros.
    """

    def __init__(self, is_metadata: bool = False) -> None:
        self.is_metadata = is_metadata

    def __call__(self, value: str, tokenize: bool = True, **options: Any) -> Iterator[analysis.Token]:
        token, folded = analysis.Token(**options), _fold(value)
        token.startchar, token.endchar = 0, len(value)  # the parser of phrases asks; folding blurs the places
        pattern = _METADATA_TOKEN if self.is_metadata else _TOKEN
        folded = folded.translate(_ACCIDENTALS) if self.is_metadata else folded
        for token.pos, text in enumerate(pattern.findall(folded) if tokenize else [folded]):
            token.text = (text.lstrip("0") or "0" if self.is_metadata else text)[:_MAX_TOKEN]
            yield token


class NameField(fields.FieldType):
    """Searchable text. Several words typed as one, such as ``bwv_846``, must stand in that order."""

    def __init__(self, *, is_metadata: bool = False, whole: bool = False) -> None:
        super().__init__(formats.Positions(), NameTokenizer(is_metadata), multitoken_query="phrase")
        self.whole = whole

    def index(self, value: str, **options: Any) -> Iterator[tuple[bytes, int, float, bytes]]:
        """The words; with `whole`, also the unsplit text, which wildcards such as ``bach/*`` match."""
        yield from super().index(value, **options)
        if self.whole and not _TOKEN.fullmatch(folded := _fold(value)):
            yield folded.encode(), 1, 1.0, self.format.encode([0])


class ArrayColumn(columns.FixedBytesColumn):
    """`width` items for each record. It is read whole, as an array with a row for each record."""

    def __init__(self, item: np.dtype[Any], width: int) -> None:
        super().__init__(item.itemsize * width)
        self.row = np.dtype((item, (width,)))

    def reader(self, file: Any, start: int, length: int, count: int) -> NDArray[Any]:
        """Whoosh leaves out the empty rows at the end."""
        return np.frombuffer(bytes(file.get(start, length)).ljust(count * self.row.itemsize, b"\0"), self.row)


class WordField(fields.FieldType):
    """Musical words. `MusicCodec` reads them from the segment's arrays."""

    def __init__(self) -> None:
        super().__init__(formats.Positions(), analysis.SpaceSeparatedTokenizer(), scorable=True)
        self.from_disk = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, from_disk=True)

    def clean(self) -> None:
        """Whoosh calls this before it commits. Its own writers, which would lose the arrays, stop here."""
        if self.from_disk:
            raise StoreError(
                "Whoosh's own writers cannot keep the musical words: use polyindex.Index to write"
            )


def word_field_name(kind: str, field: str) -> str:
    """A word field's name in the schema. Patterns have their own, so they never change a piece's score."""
    return field if kind == "piece" else f"pattern_{field}"


def value_field_name(field: str) -> str:
    """The name in the schema of the column that holds a field's values, as against its words."""
    return f"{field}.value"


def build_schema(profile: Profile, metadata_fields: Iterable[str]) -> fields.Schema:
    """The schema of an index. It is always built anew, never read from the index."""
    numbers, metadata = (*NUMBERS["piece"], *NUMBERS["pattern"]), set(metadata_fields) - set(TEXT_FIELDS)
    return fields.Schema(
        **{name: fields.ID() for name in ("id", "record", "piece", "kind")},
        **{name: NameField(whole=name == "path") for name in TEXT_FIELDS},
        **{name: NameField(is_metadata=True) for name in metadata},
        **{n: fields.NUMERIC(float if n == "rating" else int, shift_step=0) for n in numbers},
        **{value_field_name(name): fields.COLUMN(ArrayColumn(np.dtype("<f8"), 1)) for name in numbers},
        **{
            value_field_name(name): fields.COLUMN(ArrayColumn(READING, 2)) for name in {*metadata, "composer"}
        },
        **{
            word_field_name(kind, name): WordField()
            for kind in ("piece", "pattern")
            for name in profile.words
        },
    )


def stored_fields(kind: str, details: dict[str, Any]) -> dict[str, Any]:
    """What a Whoosh hit shows of a record. Whoosh stores none of it, since the details have it all."""
    names = {"id": details["id"], "record": kind, "path": details.get("piece", details["id"])}
    shown = {**details["fields"], **names, "title": details["title"], "composer": details["composer"]}
    if kind == "piece":
        return shown | {"notes": details["notes"], "seconds": round(details["seconds"])}
    own = {name: details[name] for name in ("piece", "kind", "size", "category_size", "rating")}
    return shown | own | {"occurrences": len(details["occurrences"])}


def details_to_document(kind: str, details: dict[str, Any]) -> dict[str, Any]:
    """The fields that Whoosh indexes for a record. A pattern is filtered by its piece's names and fields."""
    document = stored_fields(kind, details)
    values = {value_field_name(name): np.array(document[name], "<f8").tobytes() for name in NUMBERS[kind]}
    if kind == "piece":
        cells = {**details["fields"], "composer": details["composer"]}
        for name in cells.keys() - {"title"}:
            document[value_field_name(name)] = np.array([*read_cell(name, cells[name])], READING).tobytes()
        # Few MIDI files name their composer, and most collections have a folder for each.
        document["composer"] = details["composer"] or details["id"].rpartition("/")[0]
    else:
        document = {name: document[name] for name in ("record", "piece", "kind")}
    return document | values
