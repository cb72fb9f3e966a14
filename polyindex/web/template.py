"""Run by the process that workers are forked from, which can only be told to import a module."""

import gc
import json
import os
import signal
from contextlib import suppress


def _load_search_code(folders: list[str]) -> None:
    """A first run compiles for many seconds, and must end with the server. A thread would hinder forking."""
    server = os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == server or os._exit(1))
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)

    from polyindex.errors import PolyindexError
    from polyindex.index import Index
    from polyindex.web.worker import search_once

    with suppress(PolyindexError), Index.open(folders) as index:
        search_once(index)
    gc.collect()  # else the index's files would stay mapped
    gc.freeze()  # workers then share the rest, as their collector never writes to it
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


if _folders := os.environ.pop("POLYINDEX_TEMPLATE_INDEX", ""):
    _load_search_code(json.loads(_folders))
