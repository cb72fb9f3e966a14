"""Real `dask scheduler` and `dask worker` processes on loopback."""

import json
import socket
from contextlib import ExitStack

import pytest

import polyindex
from polyindex import workers
from polyindex.indexing import tasks
from polyindex.store.drafts import Drafter
from tests.music import tune
from tests.polyindex.clusters import Cluster
from tests.polyindex.indexing.building import build, command, contents, numbered, rankings, strays, write
from tests.polyindex.indexing.processes import BATCH, ROOT


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    music = write(folder / "music", {**numbered(range(10)), "copy.mid": 3, "bad.mid": b"?"}, BATCH)
    return music, build(folder / "ix", music, patterns=True)


def test_a_cluster_gives_the_local_results_and_survives_a_killed_worker(local, tmp_path):
    """One test, since a cluster is slow to start and each stage leaves less of it."""
    music, expected = local
    with ExitStack() as exits:
        cluster = Cluster(tmp_path, exits)
        cluster.start_workers(ROOT, ROOT)
        remote = {"scheduler": cluster.address}

        def kill_a_busy_worker(stage, done, total):
            if len(cluster.workers) == 2:
                cluster.workers.pop().kill()

        index = build(tmp_path / "ix", music, patterns=True, progress=kill_a_busy_worker, **remote)
        assert len(cluster.workers) == 1
        assert (contents(index), rankings(index, [3, 8])) == (contents(expected), rankings(expected, [3, 8]))
        assert (index.check(), strays(index)) == ([], set())

        clusters = [found.to_dict() for found in expected.duplicates(jobs=1)]
        assert clusters
        assert [found.to_dict() for found in index.duplicates(**remote)] == clusters

        queries = [{"id": f"q{seed}", "notes": tune(seed)[:12]} for seed in range(10)]
        (tmp_path / "queries.jsonl").write_text("\n".join(map(json.dumps, queries)))
        (tmp_path / "qrels").write_text("".join(f"q{seed} 0 p{seed}.mid 1\n" for seed in range(10)))
        options = (
            "--queries",
            tmp_path / "queries.jsonl",
            "--qrels",
            tmp_path / "qrels",
            "--index",
            index.path,
        )
        command("evaluate", *options, "--run", tmp_path / "here.run", "--jobs", 1)
        command("evaluate", *options, "--run", tmp_path / "there.run", "--scheduler", cluster.address)
        assert (tmp_path / "there.run").read_text() == (tmp_path / "here.run").read_text() != ""

        with pytest.raises(polyindex.PolyindexError, match="the scheduler died"):
            build(tmp_path / "lost", music, progress=lambda *_: cluster.scheduler.kill(), **remote)
    lost = polyindex.Index.open(tmp_path / "lost")
    lost.add(music, jobs=1)
    assert contents(lost) == contents(expected)


def test_an_address_where_nothing_listens(local, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(polyindex.InputError, match="no Dask scheduler"):
            local[1].add(local[0], scheduler=f"127.0.0.1:{reserved.getsockname()[1]}")


def test_a_worker_without_the_shared_folder(local, tmp_path):
    drafter = Drafter(tmp_path / "ix", tmp_path / "ix/work", local[1].profile)
    with pytest.raises(polyindex.StoreError, match="under the same path"):
        tasks.index_files(drafter, [])
