"""Real `dask scheduler` and `dask worker` processes on loopback."""

import json
import os
import subprocess
import time
from pathlib import Path

from distributed import Client

from corpus_tools.melody import read_melody
from polyindex.melody.query import MelodyQuery
from polyindex.store.peers import gather
from tests.polyindex.indexing.processes import ROOT, running, wait_until

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Cluster:
    def __init__(self, folder, exits):
        self._folder, self._exits = folder, exits
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, *arguments, cwd=ROOT):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": cwd}
        options["env"] = os.environ | {"PYTHONPATH": str(ROOT)}
        return self._exits.enter_context(running("-m", "dask", *arguments, *LOOPBACK, **options))

    def start_workers(self, *folders):
        """One in each working folder."""
        options = "--nthreads", 1, "--no-nanny", "--local-directory", self._folder
        self.workers = [self._start("worker", self.address, *options, cwd=folder) for folder in folders]
        with Client(self.address) as client:
            client.wait_for_workers(len(folders), timeout=120)


def process_seconds(_):
    """A task that gives a worker's CPU time."""
    return time.process_time()


class Fatal(MelodyQuery):
    """A search in the middle of which the workers in some folders get a signal."""

    def __init__(self, notes, signal, *folders):
        super().__init__(read_melody(notes))
        self.signal, self.folders = signal, folders

    def rank(self, records, allowed, top):
        gather("all have begun", None)
        if Path.cwd() in self.folders:
            os.kill(os.getpid(), self.signal)
        return super().rank(records, allowed, top)
