"""Query text to `operators`, as a plugin for Whoosh's query parser.

Examples
--------
>>> from whoosh.qparser import QueryParser
>>> parser = QueryParser("env", schema)  # doctest: +SKIP
>>> parser.add_plugin(StructuredPlugin(profile))  # doctest: +SKIP
>>> parser.parse("composer:mozart AND #od3(bYaYA aYAYC)")  # doctest: +SKIP
"""

import re
from difflib import get_close_matches
from typing import Any

from whoosh.qparser import syntax
from whoosh.qparser.plugins import TaggingPlugin

from corpus_tools.notations import AUTO
from polyindex.errors import QueryError
from polyindex.profile import ENVELOPE, PAPER_FIELDS, Profile
from polyindex.query.operators import OPERATORS, Operator, Structured, Sum, WeightedSum, Window, Word
from polyindex.query.plan import check_field
from polyindex.query.settings import MAX_CHARACTERS, MAX_DEPTH, MAX_WORDS
from polyindex.query.tree import BARS, SECONDS
from polyindex.query.tunes import MUSIC, TIMED_WINDOWS, Music, Overlap
from polyindex.query.wildcards import find_fault
from polyindex.words.fields import paper_encoding

_TOKEN = re.compile(r"[\s,\ufeff]*([()]|#[^\s,()#]*|[^\s,()#]+|\Z)")
_HEAD = re.compile(r"#(bm25|[a-z]*)([0-9]*)", re.ASCII)
_TIMED_HEAD = re.compile(
    r"#(od|uw)n?[\s:=_]*([0-9]+\.?[0-9]*|\.[0-9]+)[\s_-]*(?:(s|secs?|seconds?)|(bars?|measures?))(?![^\s,()])",
    re.ASCII | re.IGNORECASE,
)
_OTHER_UNIT = re.compile(r"#(od|uw)n?[0-9.]+[a-z]*")
_BRACKET = re.compile("[()]")
_NEXT_OPERAND = re.compile(r"[\s,]#[A-Za-z]{2}[\w.]*\s*\(")  # no notation has this
_NEVER_CLOSED = "this bracket is never closed"
_WEIGHT = re.compile(r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ALIASES = {"": "od", "odn": "od", "uwn": "uw", "modn": "mod"}
_NAMED: dict[str, type[Operator]] = {**OPERATORS, Overlap.name: Overlap}
_ELLIPSES = ("...", "…")
_CONTEXT = 36  # characters shown on each side of a fault


class StructuredNode(syntax.SyntaxNode):
    """A structured query in Whoosh's syntax tree. It takes a field prefix and a boost like any other node."""

    has_fieldname = has_boost = True

    def __init__(self, text: str, profile: Profile) -> None:
        self._text, self._profile = text, profile
        self.fieldname: str | None = None
        self.boost = 1.0

    def r(self) -> str:
        return self._text[self.startchar : self.endchar]

    def query(self, parser: Any) -> Structured:
        field = self.fieldname or (parser.fieldname if parser.fieldname in PAPER_FIELDS else ENVELOPE)
        check_field(field)
        query = _Reader(self._text, self.startchar, self._profile, field).operand(None, 0)
        query.boost = self.boost
        return query


class StructuredPlugin(TaggingPlugin):
    """Lets a Whoosh parser read ``#operator(...)`` wherever it would read a term."""

    expr = re.compile(r"(?<![^\s(:])#")
    priority = -1  # before GroupPlugin takes the brackets

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile

    def match(self, parser: Any, text: str, pos: int) -> StructuredNode | None:
        if not self.expr.match(text, pos):
            return None
        _check_length(text)
        node = StructuredNode(text, self._profile)
        node.set_range(pos, _closing(text, pos) or len(text))
        return node


def parse_query(text: str, profile: Profile, field: str, notation: str = AUTO) -> Structured:
    """Read one structured query, or one word, over the words "env" or "all". Tunes are in `notation`.

    Raises
    ------
    QueryError
        With the place of the fault marked, and the right form.
    """
    _check_length(text)
    reader = _Reader(text, 0, profile, field, notation)
    query = reader.operand(None, 0)
    if reader.token == ")":
        raise reader.fault("this bracket closes nothing")
    if reader.token:
        raise reader.fault("the query has ended here: put several queries inside one operator", Sum)
    return query


def _closing(text: str, start: int) -> int | None:
    """The place after the bracket that closes the first one from `start`."""
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "(" else -1
        if depth <= 0:
            return bracket.end()
    return None


def _check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise QueryError(f"the query is too long (the limit is {MAX_CHARACTERS:,} characters)")


class _Reader:
    """Recursive descent. `token` is the next one, which begins at `start`; it is empty at the end."""

    def __init__(self, text: str, start: int, profile: Profile, field: str, notation: str = AUTO) -> None:
        self._text, self._field, self._encoding = text, field, paper_encoding(profile.paper)
        self.token, self.start, self._words, self._notation = "", start, 0, notation
        self._lacks_bracket = _closing(text, start) is None
        self._openings: list[int] = []  # the brackets of the operators that are being read
        self._advance()

    def _advance(self) -> None:
        found = _TOKEN.match(self._text, self.start + len(self.token))
        assert found is not None  # the pattern takes any character, and the end
        self.token, self.start = found[1], found.start(1)

    def fault(
        self, message: str, operator: type[Operator | Music] | None = None, place: int | None = None
    ) -> QueryError:
        """An error that points at `place`, by default the next token, and shows how `operator` is written."""
        place = self.start if place is None else place
        before, after = self._text[max(place - _CONTEXT, 0) : place], self._text[place : place + _CONTEXT]
        shown = "".join(letter if letter.isprintable() else " " for letter in before + after)
        lines = [f"{message} (at character {place + 1})", f"  {shown}", f"  {' ' * len(before)}^"]
        return QueryError("\n".join(lines + ([f"The form is {operator.form}"] if operator else [])))

    def operand(self, parent: type[Operator] | None, depth: int) -> Structured:
        """Read a word, a tune or an operator."""
        if self.token.startswith("#") and self.token[1:].lower() in MUSIC:
            return self._music(MUSIC[self.token[1:].lower()])
        if self.token.startswith("#"):
            return self._operator(parent, depth)
        if self.token in ("", "(", ")"):
            raise self.fault("expected a word or an operator", parent or Sum)
        if fault := find_fault(self.token, self._encoding):
            hint = "; notes go inside #tune(...) or #exact(...)" if len(self.token) < 5 else ""
            raise self.fault(fault[1] + hint, parent, self.start + fault[0])
        self._words += 1
        if self._words > MAX_WORDS:
            raise self.fault(f"the query has too many words (the limit is {MAX_WORDS:,})")
        word = Word(self._field, self.token)
        self._advance()
        return word

    def _music(self, kind: type[Music]) -> Music:
        start = self.start
        self._advance()
        if self.token != "(":
            raise self.fault(f"expected '(' after #{kind.name}", kind)
        opening, end = self.start, _closing(self._text, self.start)
        if end is None or _NEXT_OPERAND.search(self._text, opening, end):
            raise self.fault(_NEVER_CLOSED, kind)
        self.token = self._text[opening:end]
        self._advance()
        try:
            return kind(self._text[opening + 1 : end - 1], self._notation)
        except QueryError as error:
            if "\n" in str(error):  # it points at the note already
                raise
            raise self.fault(str(error), kind, start) from None

    def _operator(self, parent: type[Operator] | None, depth: int) -> Operator:
        start, (operator, measures) = self.start, self._head()
        if depth == MAX_DEPTH:
            raise self.fault(f"operators are nested too deeply (the limit is {MAX_DEPTH})")
        is_misplaced = (
            parent and parent.needs_positions and not (operator.has_positions or operator.has_times)
        )
        if self._lacks_bracket and depth > 1 and (is_misplaced or operator is parent):
            # The text's last bracket would close this parent, and leave the blame on the outermost.
            raise self.fault(_NEVER_CLOSED, parent, self._openings[-1])
        if parent and is_misplaced:
            raise self.fault(parent.misplaced(operator.name), parent)
        self._advance()
        if self.token != "(":
            raise self.fault(f"expected '(' after #{operator.name}", operator)
        weights, operands = [], []
        self._openings.append(self.start)
        self._advance()
        while self.token != ")":
            if not self.token:
                raise self.fault(_NEVER_CLOSED, operator, self._openings[-1])
            if self.token in _ELLIPSES and operator is Sum:  # as the paper prints its query
                self._advance()
                continue
            if operator is WeightedSum:
                weights.append(self._weight())
            operands.append(self.operand(operator, depth + 1))
        self._openings.pop()
        self._advance()
        try:
            arguments: list[Any] = [weights, operands] if operator is WeightedSum else [*measures, operands]
            return operator(*arguments)
        except QueryError as error:
            raise self.fault(str(error), operator, start) from None

    def _head(self) -> tuple[type[Operator], tuple[Any, ...]]:
        """The operator that the token names, and its width and unit if it has them."""
        if timed := _TIMED_HEAD.match(self._text, self.start):
            self.token = timed[0]
            return TIMED_WINDOWS[timed[1].lower()], (float(timed[2]), SECONDS if timed[3] else BARS)
        typed = self.token.lower()
        found = _HEAD.fullmatch("#od3" if typed == "#phrase" else typed)
        operator = _NAMED.get(_ALIASES.get(found[1], found[1])) if found and typed != "#" else None
        if not found and (window := _OTHER_UNIT.fullmatch(typed)):
            message = "a window counts whole positions, seconds (s) or bars"
            raise self.fault(message, TIMED_WINDOWS[window[1]])
        if not found or not operator:
            kinds: dict[str, type[Operator | Music]] = {**_NAMED, **MUSIC}
            close = get_close_matches(typed[1:20].rstrip("0123456789"), kinds, 1)
            names = " ".join(f"#{name}{'N' * issubclass(kind, Window)}" for name, kind in kinds.items())
            raise self.fault(f"no such operator: use one of {names}", kinds[close[0]] if close else Sum)
        if bool(found[2]) != issubclass(operator, Window):
            problem = "takes no width" if found[2] else "needs a width"
            raise self.fault(f"#{operator.name} {problem}", operator, self.start + found.start(2))
        width = int(found[2].lstrip("0")[:9] or 0)  # nine digits are past the limit already
        return operator, (width,) if found[2] else ()

    def _weight(self) -> float:
        if not _WEIGHT.fullmatch(self.token):
            raise self.fault("expected a weight: a number above 0", WeightedSum)
        weight = float(self.token)
        self._advance()
        return weight
