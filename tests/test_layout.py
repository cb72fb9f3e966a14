"""Imports run one way, and the command line starts without the heavy ones."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(("package", "other"), [("corpus_tools", "discovery"), ("discovery", "corpus_tools")])
def test_the_lower_packages_stand_alone(package, other):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported.add((getattr(node, "module", None) or node.names[0].name).split(".")[0])
    assert "numpy" in imported
    assert not imported & {other, "polyindex", "whoosh"}


def test_help_needs_no_heavy_library():
    code = "import sys, polyindex.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "typer" in loaded.split()
    assert not set(loaded.split()) & {"numpy", "numba", "whoosh", "pydantic", "fastapi"}
