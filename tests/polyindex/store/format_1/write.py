"""Wrote the index beside this file: python -m tests.polyindex.store.format_1.write

The index stands for those that users keep. Once format 1 is released, never write it again.
"""

import shutil
import tempfile
from pathlib import Path

from polyindex.store.writer import open_writer
from tests.polyindex.indexing.building import build, write, zipped

FILES = {"one.mid": 1, "two.mid": 2, "gone.mid": 3, "empty.mid": b""}

if __name__ == "__main__":
    target = Path(__file__).parent / "index"
    shutil.rmtree(target, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        music = write(Path(scratch), {**FILES, "set.zip": zipped({"four.mid": 4})})
        (music / "facts.csv").write_text("id,composer,year\ntwo.mid,Trad.,1850\n")
        build(target, music, metadata=music / "facts.csv", patterns=True).remove("gone.mid")
    with open_writer(target) as writer:
        writer.state.roots[0]["path"] = "/music"
        writer.commit()
