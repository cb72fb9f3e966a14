"""After `index`, no search needs a kernel that has not been compiled."""

import os
import subprocess
import sys

from polyindex import rehearsal
from tests.polyindex.indexing.building import command, numbered, write

# In a process of its own, where a kernel has only the signatures that this script has made it load.
SEARCHES = """
import pkgutil, sys
from importlib import import_module
from pathlib import Path
from numba.core.dispatcher import Dispatcher
import polyindex
from polyindex import rehearsal
from tests import music, singing

folder = Path(sys.argv[1])
index = polyindex.Index.open(folder / "ix")
rehearsal.cache_folder = lambda: folder
rehearsal.compile_searches(index, 1, lambda *_: None)
packages = "concordance melody passages query singing versions".split()
modules = [
    import_module(found.name)
    for name in packages
    for found in pkgutil.iter_modules([f"{polyindex.__path__[0]}/{name}"], f"polyindex.{name}.")
]
ours = [m for name, m in sys.modules.items() if name.startswith(("polyindex", "corpus_tools"))]
compiled = {f for module in ours for f in vars(module).values() if isinstance(f, Dispatcher)}
kernels = {f for f in compiled if "__build_" in f.py_func.__qualname__}
inner = {name for f in compiled for name in f.py_func.__code__.co_names}
for f in kernels:
    if sys.modules[f.__module__] in modules and not f.signatures and f.__name__ not in inner:
        print("never run:", f.__module__, f.__name__)
known = {f: len(f.signatures) for f in kernels}

tune, text = music.tune(1), "E5:1 D#5 E5 D#5 E5 B4 D5 C5 A4:2"
passage = sorted(tune + music.accompaniment(1, 8))
(folder / "hum.csv").write_text(singing.track_to_csv(*singing.sing(tune)))
for query in (tune, text, "C D E C E F G"):
    for match in ("both", "pitch", "diatonic", "contour"):
        index.search(query, match=match, where="notes:>2", top=40)
    for method in ("bm25", "sum", "nested", "and", "or", "patterns"):
        index.search(query, method=method)
    list(index.find(query, diatonic=True, retrograde=True))
for query in (passage, folder / "hum.csv", folder / "music/p2.mid", "#syn(#tune(C D E C) #exact(C ? E))"):
    index.search(query)
index.search(tune, match="rhythm"), index.search("#wsum(2 #uw8(B?B?a bYbYB) 1 #mod4(BYBYa BYaYb))")
index.similar("p1.mid"), index.similar(tune), index.find(passage[:5], across_parts=True).count_by("composer")
index.engrave("p1.mid").svg()
for f in kernels:
    if len(f.signatures) > known[f]:
        print("not rehearsed:", f.__module__, f.__name__, f.signatures[-1])
"""


def test_no_search_needs_a_kernel_that_was_not_rehearsed(tmp_path):
    command("index", write(tmp_path / "music", numbered(range(4))), "--index", tmp_path / "ix", "--jobs", 1)
    environment = os.environ | {rehearsal.SWITCH: "1"}
    ran = subprocess.run(
        [sys.executable, "-c", SEARCHES, tmp_path], capture_output=True, text=True, env=environment
    )
    assert (ran.returncode, ran.stdout) == (0, ""), ran.stderr


def test_index_rehearses_once_for_each_version_of_the_code(tmp_path, monkeypatch):
    rehearsed, music = [], write(tmp_path / "music", numbered([0]))
    monkeypatch.setenv(rehearsal.SWITCH, "1")
    monkeypatch.setattr(rehearsal, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(rehearsal, "_sample_index", lambda *_: rehearsed.append(1))
    monkeypatch.setattr(rehearsal, "_ACTS", ())
    for settings, options, expected in (("", ["--dry-run"], 0), ("", [], 1), ("", [], 1), ("music", [], 2)):
        monkeypatch.setattr(rehearsal, "CONFIG", tmp_path / (settings or "none"))
        command("index", music, "--index", tmp_path / "ix", "--no-patterns", *options)
        assert len(rehearsed) == expected


KERNEL_NAMES = """
import sys
from importlib import import_module
from pathlib import Path
from kernel_tools import jit

root = Path(jit.__file__).parent.parent
for path in sorted(path for package in jit.PACKAGES for path in (root / package).rglob("*.py")):
    if "@kernel" in path.read_text(encoding="utf-8"):
        module = import_module(".".join(path.relative_to(root).with_suffix("").parts))
        print(*(f.py_func.__qualname__ for f in vars(module).values() if hasattr(f, "py_func")), sep="\\n")
"""


def test_kernels_have_the_same_names_in_every_process():
    """A name that hangs on the order of a set would be compiled again and again."""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", KERNEL_NAMES], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert b"__build_" in first
    assert first.splitlines() == second.splitlines()
