"""Whether the `default` preset finds the themes that Barlow and Morgenstern's dictionary lists.

python -m benchmarks.discovery_themes WILD PATTERNS/theme-spans.json [--each]

The JSON file gives, for each theme of each file, the first and last onset of its statements. A theme is found
if one of the first 10 patterns has an occurrence that starts within a quarter of a statement's length from
its start, and lasts from a third of that length to three times it.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_table
from polyindex.patterns.finding import discover

LISTED = 10
OPENING = 6  # seconds


def states(occurrence, statements):
    """Whether an occurrence is one of a theme's statements."""
    return any(
        abs(occurrence.start - first) <= (last - first) / 4
        and (last - first) / 3 <= occurrence.end - occurrence.start <= 3 * (last - first)
        for first, last in statements
    )


def rank_of(patterns, statements):
    """The rank of the first pattern that is this theme, or 0."""
    found = (any(states(each, statements) for each in pattern.occurrences) for pattern in patterns[:LISTED])
    return next((rank for rank, is_it in enumerate(found, 1) if is_it), 0)


def figures(files):
    """A row of the table. Each file is a list of its themes' first onsets and ranks."""
    themes = [theme for themes in files for theme in themes]
    shares = (
        [rank > 0 for _, rank in themes],
        [rank > 0 for onset, rank in themes if onset > OPENING],
        [any(rank == 1 for _, rank in themes) for themes in files],
    )
    return [len(files), len(themes), *(f"{np.mean(share):.3f}" for share in shares)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wild", type=Path)
    parser.add_argument("spans", type=Path)
    parser.add_argument("--each", action="store_true", help="print each theme's first onset and rank")
    arguments = parser.parse_args()
    files = []
    for name, themes in sorted(json.loads(arguments.spans.read_text(encoding="utf-8")).items()):
        patterns = discover(arguments.wild / name)
        files.append([(min(statements)[0], rank_of(patterns, statements)) for statements in themes])
        if arguments.each:
            print(name, files[-1])
    parts = {"all": files, "odd, by name": files[::2], "even, by name": files[1::2]}
    headings = "files", "count", "themes", "found", f"found, of those after {OPENING} s", "first is a theme"
    print_table("Dictionary themes", headings, ([name, *figures(part)] for name, part in parts.items()))
