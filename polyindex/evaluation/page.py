"""A report as HTML: inline styles and SVG, and no script, so that it opens anywhere."""

from importlib.resources import files

from polyindex.escaping import escape
from polyindex.evaluation.findings import Findings, Result, Row
from polyindex.evaluation.measures import CUTOFF, MEASURES, RECALL_LEVELS
from polyindex.evaluation.statistics import SAMPLES, SIGNIFICANCE
from polyindex.evaluation.staves import Staves
from polyindex.evaluation.text import describe, format_ms, format_p, full_name

_COLOURS = 6  # in report.css; further methods repeat them with dashes
_NOTEBOOK_ROWS = _ENGRAVED = 30
_LEFT, _TOP, _WIDTH, _HEIGHT = 46, 12, 400, 220  # the plotting area of a chart


def report_to_page(report: Findings) -> str:
    """A whole document."""
    return (
        '<!doctype html>\n<html lang="en" class="polyindex-page"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; """
        """style-src 'unsafe-inline'">"""
        f"<title>polyindex: {escape(describe(report))}</title>{_styles()}</head>\n"
        f"<body><main>{_body(report, None)}</main></body></html>\n"
    )


def report_to_fragment(report: Findings) -> str:
    """For a notebook: the styles touch nothing outside the report, and only the worst queries are listed."""
    return _styles() + _body(report, _NOTEBOOK_ROWS)


def _styles() -> str:
    return f"<style>{files('polyindex.evaluation').joinpath('report.css').read_text('utf-8')}</style>"


def _body(report: Findings, most_rows: int | None) -> str:
    warnings = "".join(f"<li>{escape(warning)}</li>" for warning in report.warnings)
    return "\n".join(
        [
            '<div class="polyindex-report tex2jax_ignore mathjax_ignore">',
            f'<p class="brand">polyindex evaluation</p><h1>{escape(describe(report))}</h1>',
            f'<ul class="warnings" aria-label="Warnings">{warnings}</ul>' if warnings else "",
            _summary(report),
            f'<div class="charts">{_curves(report)}{_successes(report)}</div>',
            _queries(report, most_rows),
            _glossary(),
            "</div>",
        ]
    )


def _series(place: int) -> str:
    return f"series{place % _COLOURS}" + (" dashed" if place >= _COLOURS else "")


def _name(place: int, result: Result) -> str:
    return f'<span class="method {_series(place)}">{escape(full_name(result))}</span>'


def _table(headings: list[str], rows: list[str], kind: str) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    return (
        f'<div class="scroll" tabindex="0"><table class="{kind}"><thead><tr>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )


def _summary(report: Findings) -> str:
    rows = [
        f'<tr class="{_series(place)}"><th scope="row">{_name(place, result)}</th>'
        + "".join(_measure(result, name) for name in MEASURES)
        + f"<td><b>{format_ms(result.median_ms)}</b><small>p95 {format_ms(result.p95_ms)}</small></td></tr>\n"
        for place, result in enumerate(report)
    ]
    note = "Bars run from 0 to 1 and show the 95% confidence interval."
    if len(report) > 1:
        note += f" Differences are from the first method, in colour where p is below {SIGNIFICANCE}."
    headings = ["method", *(measure.heading for measure in MEASURES.values()), "median ms"]
    return f"<section><h2>Measures</h2><p>{note}</p>{_table(headings, rows, 'summary')}</section>"


def _measure(result: Result, name: str) -> str:
    value, (low, high), test = result.measures[name], result.intervals[name], ""
    if result.baseline:
        change, p_value = value - result.baseline.measures[name], result.p_values[name]
        verdict = "" if p_value >= SIGNIFICANCE else "better" if change > 0 else "worse"
        test = f'<small class="{verdict}">{change:+.3f}, {escape(format_p(p_value))}</small>'
    return (
        f'<td><b>{value:.3f}</b> <span class="range">{low:.2f}–{high:.2f}</span><span class="bar">'
        f'<i style="left:{low:.1%};width:{high - low:.1%}"></i>'
        f'<u style="left:{value:.1%}"></u></span>{test}</td>'
    )


def _curves(report: Findings) -> str:
    top = report[0].settings.options.top
    note = f"Interpolated precision within the top {top}, averaged over the queries."
    ticks = [f"{level:g}" if place % 2 == 0 else "" for place, level in enumerate(RECALL_LEVELS)]
    lines = [result.precision_recall.tolist() for result in report]
    return _chart(report, "Precision and recall", note, ("recall", "precision"), ticks, lines)


def _successes(report: Findings) -> str:
    depths, count = range(1, CUTOFF + 1), len(report[0].rows)
    firsts = [[row.ranks[0] for row in result.rows if row.ranks] for result in report]
    note = "The share of queries that have a relevant hit by each rank."
    ticks = [str(depth) if depth % 2 else "" for depth in depths]
    lines = [[sum(rank <= depth for rank in ranks) / count for depth in depths] for ranks in firsts]
    return _chart(report, "How far one must look", note, ("rank", "share of queries"), ticks, lines)


def _chart(
    report: Findings, title: str, note: str, axes: tuple[str, str], ticks: list[str], lines: list[list[float]]
) -> str:
    """A line for each method, with values from 0 to 1 at evenly spaced ticks."""
    xs = [round(_LEFT + _WIDTH * place / (len(ticks) - 1), 1) for place in range(len(ticks))]
    bottom = _TOP + _HEIGHT
    parts = [
        f'<path class="grid" d="M{_LEFT} {bottom - _HEIGHT * level:g}h{_WIDTH}"/>'
        f'<text x="{_LEFT - 9}" y="{bottom + 4 - _HEIGHT * level:g}" text-anchor="end">{level:g}</text>'
        for level in RECALL_LEVELS[::2]
    ]
    parts += [f'<text x="{x}" y="{bottom + 18}">{tick}</text>' for x, tick in zip(xs, ticks, strict=True)]
    parts.append(
        f'<text x="{_LEFT + _WIDTH / 2}" y="{bottom + 36}">{axes[0]}</text>'
        f'<text transform="translate(10 {_TOP + _HEIGHT / 2}) rotate(-90)">{axes[1]}</text>'
    )
    for place, values in reversed(list(enumerate(lines))):  # the first method lies on top
        points = [(x, round(bottom - _HEIGHT * value, 1), value) for x, value in zip(xs, values, strict=True)]
        name = escape(full_name(report[place]))
        parts.append(f'<g class="{_series(place)}"><polyline points="')
        parts.append(" ".join(f"{x},{y}" for x, y, _ in points) + '"/>')
        parts += [
            f'<circle cx="{x}" cy="{y}" r="3"><title>{name}: {v:.3f}</title></circle>' for x, y, v in points
        ]
        parts.append("</g>")
    legend = " ".join(_name(place, result) for place, result in enumerate(report))
    return (
        f'<section><h2>{title}</h2><p>{note}</p><svg viewBox="0 0 {_LEFT + _WIDTH + 12} {bottom + 42}" '
        f'role="img" aria-label="{note}" text-anchor="middle">{"".join(parts)}</svg>'
        f'<div class="legend">{legend}</div></section>'
    )


def _queries(report: Findings, most: int | None) -> str:
    def quality(rows: tuple[Row, ...]) -> tuple[float, ...]:
        return (not rows[0].error, *(row.value(name) for name in ("mrr", "map_at_15") for row in rows))

    by_query = sorted(zip(*(result.rows for result in report), strict=True), key=quality)
    first, staves = escape(full_name(report[0])), report.staves
    rows = [
        f'<tr><th scope="row">{escape(answers[0].query)}</th>{"".join(map(_answer, answers))}'
        f'<td class="pieces">{_details(answers[0], staves if place < _ENGRAVED else None)}</td></tr>\n'
        for place, answers in enumerate(by_query[:most])
    ]
    note = (
        f"The failures of {first} come first. Each cell has the rank of the first relevant hit, "
        "then how many of the relevant pieces were found."
    )
    if staves:
        note += f" Open one of the first {_ENGRAVED} hits to see it and its query in notation."
    if len(rows) < len(by_query):
        note += f" These are {len(rows)} of {len(by_query):,}; <code>write_html</code> saves them all."
    headings = ["query", *(_name(*each) for each in enumerate(report)), f"first hit of {first}"]
    return f"<section><h2>Queries</h2><p>{note}</p>{_table(headings, rows, 'queries')}</section>"


def _answer(row: Row) -> str:
    if row.error:
        return f'<td><span class="rank missed" title="{escape(row.error)}">error</span></td>'
    kind = "missed" if not row.value("mrr") else "first" if row.ranks[0] == 1 else "later"
    return (
        f'<td><span class="rank {kind}">{row.ranks[0] if row.ranks else "none"}</span> '
        f'<span class="range">{len(row.ranks)}/{len(row.relevant)}</span></td>'
    )


def _details(row: Row, staves: Staves | None) -> str:
    """The top hit, and behind it the whole ranking with what it lacks."""
    if row.error:
        return escape(row.error)
    hits = "".join(
        f'<li class="{"better" if piece in row.relevant else ""}">{"✓ " * (piece in row.relevant)}'
        f'{escape(piece)} <span class="range">{score:.3f}</span></li>'
        for piece, score in row.hits[:CUTOFF]
    )
    lacking = sorted(row.relevant.difference(piece for piece, _ in row.hits[:CUTOFF]))
    missed = "".join(f'<li class="worse">not found: {escape(piece)}</li>' for piece in lacking[:CUTOFF])
    if len(lacking) > CUTOFF:
        missed += f'<li class="worse">and {len(lacking) - CUTOFF:,} more</li>'
    summary = escape(row.hits[0][0]) if row.hits else "no hits"
    notation = staves.to_html(row.query, row.relevant) if staves else ""
    return f"<details><summary>{summary}</summary>{notation}<ol>{hits}</ol><ul>{missed}</ul></details>"


def _glossary() -> str:
    terms = {measure.heading: measure.meaning for measure in MEASURES.values()}
    terms["interval"] = f"a percentile bootstrap over the queries, with {SAMPLES:,} samples"
    terms["p"] = "a two-sided paired randomisation test, not corrected for the number of comparisons"
    entries = "".join(f"<dt>{term}</dt><dd>{meaning}</dd>" for term, meaning in terms.items())
    return f"<section><h2>Definitions</h2><dl>{entries}</dl></section>"
