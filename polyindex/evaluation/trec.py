"""TREC's qrels, and the lines of its files. White space and ``%`` in an id are percent-encoded."""

import re
from contextlib import suppress
from itertools import compress, zip_longest
from pathlib import Path
from urllib.parse import quote, unquote

from corpus_tools.errors import ReadError
from corpus_tools.files import is_music
from corpus_tools.tables import Row, parse_table, read_text
from polyindex.errors import InputError

#: The grade of each judged piece, by query. A grade above 0 means relevant.
Qrels = dict[str, dict[str, float]]

_FORM = "a line is 'QUERY 0 PIECE RELEVANCE', such as 'q1 0 bach/fugue.mid 1'"
_GRADE = re.compile(r"[-+]?\d{1,9}([.,]\d+)?([eE][-+]?\d{1,2})?")
_SPACED = re.compile(r"(\S+)\s+(\d+|[Qq]0)\s+(\S|\S.*\S)\s+([-+]?\d+(?:[.,]0+)?)")
_COMMENT = re.compile(r"#($|\s)")
_TREC_COLUMNS = [0, 2, 3]  # query, piece and grade
_COLUMN_NAMES = (
    re.compile(r"(?i)(query|topic|q)[-_ ]?(id)?"),
    re.compile(r"(?i)(piece|doc|document|corpus|file)[-_ ]?(id|no|name)?|path"),
    re.compile(r"(?i)rel|relevance|relevant|grade|score|label|judge?ment"),
)


def encode_id(name: str) -> str:
    """An id as one field of a TREC file."""
    return re.sub(r"[\s%\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0]), name)


def read_qrels(path: Path) -> Qrels:
    """The judgements of a file. A spreadsheet's columns, with or without a header, will do too."""
    rows = read_rows(path, _SPACED)
    # TREC's second column means nothing, and other collections leave it out.
    widths = [len(row.cells) for row in rows if _GRADE.fullmatch(row.cells[-1])]
    is_short = widths.count(3) > widths.count(4)
    columns, width = ([0, 1, 2], 3) if is_short else (_TREC_COLUMNS, 4)
    qrels: Qrels = {}
    for line, cells in rows:
        if header := _header_columns(cells):
            columns, width = header, len(cells)
            continue
        picked = [cells[n] for n in columns] if max(columns) < len(cells) <= width else [""] * 3
        query, piece, grade = [*picked, "1"][:3]  # a list of answers has no grades
        may_be_title = not qrels and not any(map(is_music, cells))
        if may_be_title and columns == _TREC_COLUMNS and not _SPACED.fullmatch(" ".join(cells)):
            continue  # even one of four words that ends in a year
        if query and piece and _GRADE.fullmatch(grade):
            value = float(grade.replace(",", "."))
            if qrels.setdefault(unquote(query), {}).setdefault(unquote(piece), value) != value:
                raise InputError(f"{path}, line {line}: query {query} already has another grade for {piece}")
        elif not may_be_title:
            raise InputError(f"{path}, line {line}: cannot read '{' '.join(cells)[:80]}': {_FORM}")
    if not qrels:
        raise InputError(f"{path} holds no judgements: {_FORM}")
    return qrels


def read_rows(path: Path, spaced: re.Pattern[str]) -> list[Row]:
    """The cells of each line but comments. `spaced` has those of a line that white space parts."""
    try:
        text = read_text(path)
    except ReadError as error:
        raise InputError(str(error)) from None
    return [row for row in _split_rows(text, spaced) if not _COMMENT.match(row.cells[0])]


def _split_rows(text: str, spaced: re.Pattern[str]) -> list[Row]:
    # A spreadsheet that held each line in one cell may save it in quotes, or with delimiters after it.
    lines = [line.strip().strip(",;").strip('"').strip() for line in text.split("\n")]
    if not any(spaced.fullmatch(line) and "\t" not in line for line in lines):
        with suppress(ReadError):  # no table, so white space parts the columns
            rows = list(parse_table(text, _is_table_row, "qrels"))
            used = [any(column) for column in zip_longest(*(row.cells for row in rows))]
            return [Row(line, list(compress(cells, used))) for line, cells in rows]
    return [
        Row(number, list(found.groups()) if (found := spaced.fullmatch(line)) else line.split())
        for number, line in enumerate(lines, 1)
        if line
    ]


def _is_table_row(cells: list[str]) -> bool:
    return sum(map(bool, cells)) >= 3 or _header_columns(list(filter(None, cells))) is not None


def _header_columns(cells: list[str]) -> list[int] | None:
    """The places of the query, the piece and any grade, if the row names them."""
    places = [[n for n, cell in enumerate(cells) if name.fullmatch(cell)] for name in _COLUMN_NAMES]
    is_header = all(places) or (len(cells) == 2 and all(places[:2]))
    return [found[0] for found in places if found] if is_header else None


def format_qrels(qrels: Qrels) -> str:
    """The text of a qrels file."""
    return "".join(
        f"{encode_id(query)} 0 {encode_id(piece)} {grade:g}\n"
        for query, grades in qrels.items()
        for piece, grade in grades.items()
    )
