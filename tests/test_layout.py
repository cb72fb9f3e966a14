"""Imports run one way, wherever in a file they stand, and the command line starts without the heavy ones."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
#: From the bottom up. A part may import those of earlier layers, and none of its own layer.
LAYERS = [
    "kernel_tools",
    "corpus_tools discovery polyindex.escaping polyindex.results",
    "polyindex.errors polyindex.saving polyindex.display",
    "polyindex.config_files polyindex.exporting polyindex.extras polyindex.progress",
    "polyindex.profile polyindex.workers polyindex.engraving",
    "polyindex.words",
    "polyindex.store",
    "polyindex.ranking polyindex.contents polyindex.cluster",
    "polyindex.concordance",
    "polyindex.hits polyindex.melody polyindex.passages",
    "polyindex.query polyindex.patterns polyindex.singing polyindex.versions",
    "polyindex.indexing polyindex.search polyindex.catalogue",
    "polyindex.index",
    "polyindex.evaluation",
    "polyindex.demo polyindex.rehearsal polyindex.web",
    "polyindex.cli",
    "polyindex.__main__ polyindex",
]
LEVELS = {part: level for level, layer in enumerate(LAYERS) for part in layer.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("kernel_tools", "corpus_tools", "discovery", "polyindex")
    for path in (ROOT / package).rglob("*.py")
}


def imports_of(module):
    """Also those inside functions, and those only for type checking."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


IMPORTS = {module: set(imports_of(module)) for module in MODULES}


def part_of(module):
    return ".".join(module.split(".")[: 2 if module.startswith("polyindex") else 1])


def test_every_part_imports_only_lower_layers():
    assert {part_of(module) for module in MODULES} == set(LEVELS)
    upwards = [
        f"{module} imports {other}"
        for module, imported in IMPORTS.items()
        for other in imported & MODULES.keys()
        if part_of(other) != part_of(module) and LEVELS[part_of(other)] >= LEVELS[part_of(module)]
    ]
    assert upwards == []


def test_no_modules_import_each_other_in_a_circle():
    order = list(TopologicalSorter(IMPORTS).static_order())
    assert order.index("polyindex.store.snapshot") < order.index("polyindex.index")


def test_only_polyindex_knows_whoosh():
    users = {module for module, imported in IMPORTS.items() if any("whoosh" in name for name in imported)}
    assert {module.partition(".")[0] for module in users} == {"polyindex"}


def test_help_needs_no_heavy_library():
    code = "import sys, polyindex.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "typer" in loaded.split()
    assert not set(loaded.split()) & {"numpy", "numba", "whoosh", "pydantic", "fastapi"}
