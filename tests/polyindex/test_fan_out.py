"""Shards on workers that each see only their own folder, against one index of the same files."""

import json
import pickle
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from polyindex import Index, InputError, NotFoundError, PolyindexError, PolyindexWarning, QueryError
from polyindex.cluster import talking
from polyindex.cluster.choosing import choose_holders
from polyindex.cluster.holding import Holding
from polyindex.concordance import merging
from polyindex.query.formulations import melody_to_words
from polyindex.store.commits import Commit
from polyindex.store.shard import Shard
from polyindex.web.app import create_app
from tests.music import tune
from tests.polyindex.clusters import Cluster, Fatal
from tests.polyindex.indexing.building import add, build, command, contents, ids, numbered, write
from tests.singing import sing, track_to_csv

PAPER_METHODS = ("bm25", "sum", "nested", "and", "or")
FILES = {**numbered(range(14)), "copy.mid": 3, "again/copy.mid": 3}


def spread(folder, number, music, table):
    add(Index.create(folder / "ix", shard=f"{number}/2"), music, patterns=True, metadata=table)
    return folder


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Three workers: one for the first shard, and two with a copy each of the second."""
    folder = tmp_path_factory.mktemp("fan").resolve()
    machines = [folder / name for name in "abc"]
    for machine in machines:
        machine.mkdir()
    with ExitStack() as exits:
        cluster = Cluster(folder, exits)
        with pytest.raises(PolyindexError, match="none of the 0 worker"):
            Index.open("ix", scheduler=cluster.address)
        cluster.start_workers(*machines)
        music, table = write(folder / "music", FILES), folder / "fields.csv"
        # Only one cell, and so one shard, shows that the day comes first.
        (one, *_), (two, three, *_) = ([n for n in FILES if Shard(k, 2).holds(n)] for k in (1, 2))
        table.write_text(f"id,day,mood\n{one},25/12/1990,calm\n{two},01/02/1990,\n{three},unknown,\n")
        for number, machine in enumerate(machines[:2], 1):
            spread(machine, number, music, table)
        shutil.copytree(machines[1] / "ix", machines[2] / "ix")
        whole = build(folder / "whole", music, patterns=True, metadata=table)
        shards = Index.open("ix", scheduler=cluster.address)
        yield SimpleNamespace(**locals())


def test_the_papers_methods_and_structured_queries_are_exact(world):
    words = melody_to_words(world.whole.search(tune(3)[:12]).melody, world.whole.profile)
    some = " ".join(words[:4])
    asked = [(tune(seed)[:12], {"method": method}) for seed in (3, 8) for method in PAPER_METHODS]
    asked += [(text, {}) for text in (f"#passage8({some})", f"#mod3({some})", f"#not({words[0]})")]
    asked += [("#bm25(#exact(C4 D4 E4) #exact(E4 D4))", {}), ("C D E D C", {"method": "bm25", "top": 3})]
    for query, options in asked:
        found, expected = (i.search(query, explain=True, **options) for i in (world.shards, world.whole))
        assert (found.to_list(), found.remarks) == (expected.to_list(), expected.remarks)
        assert found


def test_every_other_kind_of_query_has_the_same_best_hits(world, tmp_path):
    (tmp_path / "hum.csv").write_text(track_to_csv(*sing(tune(3)[:16])))
    chords = tune(3)[:10] + [(onset, 43, length) for onset, _, length in tune(3)[:10:4]]
    line = world.whole.search(tune(3)[:12]).read_as
    asked = [(query, {}) for query in (line, chords, "p3.mid#p1", f"#tune({line})")]
    asked += [(line, {"method": "patterns"}), (line, {"match": "contour"}), (line, {"where": "path:copy"})]
    for query, options in asked:
        found, expected = (i.search(query, **options) for i in (world.shards, world.whole))
        assert found.to_list()[:3] == expected.to_list()[:3] != []
        assert found.remarks == expected.remarks
    sung = world.shards.search(tmp_path / "hum.csv")
    assert {hit.id for hit in sung[:3] if hit.convincing} == {"p3.mid", "copy.mid", "again/copy.mid"}
    assert world.shards.search_patterns(line)[0] == world.whole.search_patterns(line)[0]
    for source in ("p3.mid", world.music / "p3.mid"):
        assert world.shards.similar(source) == world.whole.similar(source) != []
    assert world.shards.search(line, where="path:nowhere").remarks == ["Nothing passes the filter."]
    with pytest.raises(QueryError, match="names the field"):
        world.shards.search(line, where="colour:red")


@pytest.mark.parametrize("size", [1, 3, 4096])
def test_find_is_exact(world, size, monkeypatch):
    monkeypatch.setattr(merging, "_ROWS_AT_ONCE", size)
    found, expected = (index.find("C4 D4") for index in (world.shards, world.whole))
    assert len(found) == len(expected) > 12
    assert (list(found), found[5:9], found[-1]) == (list(expected), expected[5:9], expected[-1])
    for field in ("id", "mood", "transposition"):
        assert found.count_by(field) == expected.count_by(field)


def test_browsing_and_filters_are_those_of_the_whole(world):
    assert contents(world.shards) == contents(world.whole)
    assert world.shards.patterns("p3.mid")[:] == world.whole.patterns("p3.mid")[:] != []
    assert (len(world.shards), "p3.mid" in world.shards, "no.mid" in world.shards) == (16, True, False)
    assert ids(world.shards, "mood:calm") == [world.one]
    with pytest.warns(PolyindexWarning, match="leaves out 1 piece"):
        assert ids(world.shards, "day:[1990-02-01 TO 1990-02-28]") == [world.two]
    with pytest.raises(NotFoundError):
        world.shards.notes("no.mid")
    with pytest.raises(InputError, match="without a scheduler"):
        world.shards.remove("p3.mid")


def test_threads_and_other_processes_may_share_it(world):
    sent = pickle.loads(pickle.dumps(world.shards))
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda seed: sent.search(tune(seed)[:12])[0].id, range(4, 14))
    assert list(found) == list(numbered(range(4, 14)))


def test_the_command_line_and_the_server(world, tmp_path):
    remote, here = ("--index", "ix", "--scheduler", world.cluster.address), ("--index", world.whole.path)
    (tmp_path / "qrels").write_text("p3.mid 0 copy.mid 1\n")
    evaluate = "evaluate", "--qrels", tmp_path / "qrels", "--method", "similar", "--json"
    assert json.loads(command(*evaluate, *remote).stdout)[0]["mrr"] >= 0.5
    for words in (("search", "C D E D C", "--method", "sum"), ("find", "C D E"), ("similar", "p3.mid")):
        assert command(*words, *remote).stdout == command(*words, *here).stdout != ""
    with pytest.raises(InputError, match="the workers share"):
        command("duplicates", *remote)
    with TestClient(create_app(world.shards), base_url="http://localhost") as client:
        answer = client.get("/api/search", params={"q": "C D E D C", "method": "sum"}).json()
        for route in (
            "examples",
            "info",
            "pieces?offset=9",
            "patterns",
            "piece?id=p3.mid",
            "results?q=p3.mid%23p1",
        ):
            assert client.get(f"/api/{route}").status_code == 200
    assert answer == world.whole.search("C D E D C", method="sum").to_list()


def test_indexes_that_share_an_id_and_then_change(world):
    for machine, name, seed in zip(world.machines, ("one", "two"), (20, 21), strict=False):
        last = build(machine / name, write(machine / "own", {"x.mid": seed}))
    both = Index.open(["one", "two"], scheduler=world.cluster.address)
    assert (ids(both), both.search(tune(21)[:12])[0].id) == (["two:x.mid", "x.mid"], "two:x.mid")
    add(last, write(world.machines[1] / "own", {"y.mid": 22}))
    assert both.search(tune(22)[:12])[0].id == "y.mid"
    last.remove("x.mid", "y.mid")
    for method in ("melody", *PAPER_METHODS):
        assert [hit.id for hit in both.search(tune(20)[:12], method=method)] == ["x.mid"]


def test_shards_that_do_not_belong_together(world):
    first, second = (Index.create(world.machines[k - 1] / "odd", shard=f"{k}/2") for k in (1, 2))
    add(first, {"a": tune(1), "b": tune(2)})
    with pytest.warns(PolyindexWarning, match="may be partial"):
        shards = Index.open("odd", scheduler=world.cluster.address)
    with TestClient(create_app(shards), base_url="http://localhost") as client:
        headers = client.get("/api/search", params={"q": "C D E D C"}).headers
    assert headers["Polyindex-Warning"].count("may be partial") == 1
    add(second, {"c": tune(3), "d": tune(4)})
    with pytest.raises(InputError, match="not of one collection"):
        shards.search(tune(1)[:12])


def test_variants_of_a_tune_on_several_shards_and_on_none(world, tmp_path):
    changed = (
        [(on, pitch + 2 * (at % k == 0), span) for at, (on, pitch, span) in enumerate(tune(30, 48))]
        for k in range(3, 9)
    )
    family = {f"v{number}": notes for number, notes in enumerate(changed)}
    for number, machine in enumerate(world.machines[:2], 1):
        add(Index.create(machine / "tunes", shard=f"{number}/2"), family)
    Index.create(world.machines[2] / "empty")
    shards = Index.open(["tunes", "empty"], scheduler=world.cluster.address)
    assert shards.similar("v0") == build(tmp_path / "whole", family).similar("v0") != []


def test_workers_that_are_lost_in_mid_search(world, monkeypatch):
    """It comes last, since it ends the cluster."""
    shards, line, (_, second, copy) = world.shards, tune(3)[:12], world.machines
    expected = shards.search(line)
    used = shards.shards.ask(attrgetter("folder"))[1]
    assert ids_of(shards.search(Fatal(line, signal.SIGKILL, used.parent))) == ids_of(expected)
    assert sum(worker.poll() is not None for worker in world.cluster.workers) == 1
    monkeypatch.setattr(talking, "_SILENT_SECONDS", 1)
    for query in (Fatal(line, signal.SIGSTOP, second, copy), line):
        with pytest.raises(PolyindexError, match=r"no worker holds shard 2/2 .*does not answer"):
            shards.search(query)
    for worker in world.cluster.workers:
        worker.send_signal(signal.SIGCONT)
    assert shards.search(line) == expected
    with pytest.raises(PolyindexError, match="no worker holds shard 1/2"):
        shards.search(Fatal(line, signal.SIGKILL, world.machines[0]))


def ids_of(hits):
    return [hit.id for hit in hits]


@pytest.mark.parametrize(
    ("held", "message"),
    [
        ([], "none of the 0 worker"),
        (["1/3 a", "2/3 b"], "no worker holds shard 3/3"),
        (["1/1 a", "1/1 b"], "2 different indexes"),
        (["1/2 a", "1/2 b", "2/2 c"], "2 different copies of shard 1/2"),
        (["1/1 a", "1/2 b", "2/2 c"], "in 1 shard.s. and of one in 2"),
    ],
)
def test_only_a_whole_collection_is_searched(held, message):
    path = Path("ix")
    holdings = {
        mark: [Holding(path, path, Commit(None, shard=Shard.parse(shard)), mark, [])]
        for shard, mark in map(str.split, held)
    }
    with pytest.raises(PolyindexError, match=message):
        choose_holders([path], holdings, [])
