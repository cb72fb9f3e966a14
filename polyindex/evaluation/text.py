"""A report as plain text, and the wording that the web page shares."""

from polyindex.escaping import plain
from polyindex.evaluation.findings import Findings, Result
from polyindex.evaluation.measures import MEASURES

_MEASURES_SHOWN = ("mrr", "precision_at_15", "weighted_precision_at_15")


def describe(report: Findings) -> str:
    """What was searched, in one line."""
    count, where = len(report[0].rows), report[0].settings.options.where
    queries = f"{count:,} {'query' if count == 1 else 'queries'}"
    pieces = f"{report.pieces:,} {'piece' if report.pieces == 1 else 'pieces'}"
    return f"{queries} on {pieces}" + (f", where {plain(where)}" if where else "")


def full_name(result: Result) -> str:
    """The method with any option that is not the default."""
    return plain(result.settings.title or result.method)


def format_p(p_value: float) -> str:
    """A p-value, no finer than sampling can tell it."""
    return "p<0.001" if p_value < 0.001 else f"p={p_value:.3f}"


def format_ms(milliseconds: float | None) -> str:
    """A search time."""
    return "-" if milliseconds is None else f"{milliseconds:,.1f}"


def report_to_text(report: Findings) -> str:
    """The main measures with their intervals, and the test of each method against the first."""
    headings = [MEASURES[name].heading for name in _MEASURES_SHOWN]
    table = [["method", *headings, "median ms", "p95 ms"]]
    for result in report:
        cells = [
            "{:.3f} ({:.2f}-{:.2f})".format(result.measures[name], *result.intervals[name])
            for name in _MEASURES_SHOWN
        ]
        table.append([full_name(result), *cells, format_ms(result.median_ms), format_ms(result.p95_ms)])
    text = f"{describe(report)}; 95% confidence intervals in brackets\n\n{_align(table)}"
    if len(report) == 1:
        return text
    tests = [[f"against {full_name(report[0])}", *headings]]
    for result in report.results[1:]:
        cells = [
            f"{result.measures[name] - report[0].measures[name]:+.3f} {format_p(result.p_values[name])}"
            for name in _MEASURES_SHOWN
        ]
        tests.append([full_name(result), *cells])
    return f"{text}\n\n{_align(tests)}"


def _align(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
