"""An evaluation's findings in each form that they can be shown or saved in."""

import re
from pathlib import Path
from typing import Any

from polyindex.evaluation.findings import Findings
from polyindex.evaluation.page import report_to_fragment, report_to_page
from polyindex.evaluation.text import report_to_text
from polyindex.index import AnyPath
from polyindex.results import Listed
from polyindex.saving import rows_to_csv, save_csv, save_text

_LONGEST_NAME = 80


class Report(Listed, Findings):
    """Findings that print as a table, show themselves in Jupyter, and can be saved."""

    def __repr__(self) -> str:
        return report_to_text(self)

    def _repr_html_(self) -> str:
        return report_to_fragment(self)

    def to_html(self) -> str:
        """A web page that needs no other file."""
        return report_to_page(self)

    def to_list(self) -> list[dict[str, Any]]:
        """JSON data, with one object a method."""
        return [{**each.to_dict(), "warnings": self.warnings, "left_out": self.left_out} for each in self]

    def to_csv(self) -> str:
        """A row for each method and query. Text that a spreadsheet would run gets a ``'`` in front."""
        rows = [{"method": each.method, **row.to_dict()} for each in self for row in each.rows]
        return rows_to_csv(list(rows[0]), (row.values() for row in rows))

    def write_html(self, path: AnyPath) -> None:
        """Save `to_html`."""
        save_text(Path(path), self.to_html())

    def write_csv(self, path: AnyPath) -> None:
        """Save `to_csv`."""
        save_csv(Path(path), self.to_csv())

    def write_runs(self, path: AnyPath) -> list[Path]:
        """Save each method's TREC run under the names that `run_paths` gives, and return them."""
        paths = run_paths(Path(path), [result.method for result in self])
        for result, run in zip(self, paths, strict=True):
            save_text(run, result.to_run())
        return paths


def run_paths(path: Path, methods: list[str]) -> list[Path]:
    """A run file holds one method, so several get names such as ``run.nested-all.txt``."""
    if len(methods) == 1:
        return [path]
    names = [re.sub(r"[^\w.=]+", "-", method).strip("-.")[-_LONGEST_NAME:] for method in methods]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{place}-{name}" for place, name in enumerate(names, 1)]
    return [path.with_name(f"{path.stem}.{name}{path.suffix}") for name in names]
