import asyncio
from types import SimpleNamespace

import psutil
import pytest
from starlette.requests import ClientDisconnect, Request

from polyindex.errors import PolyindexError
from polyindex.web import answers, api, running
from tests.polyindex.web.slow import die, wait_for, warn


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def working(folder):
    return [path.stem for path in folder.glob("*.*") if psutil.pid_exists(int(path.suffix[1:]))]


@pytest.fixture
def play(web_index, monkeypatch):
    def play(scene, **settings):
        async def main():
            runner = running.Runner(web_index, 1)
            try:
                await scene(runner)
            finally:
                runner.close()

        monkeypatch.setattr(running, "SETTINGS", running.SETTINGS._replace(turn_seconds=0.01, **settings))
        asyncio.run(main())

    return play


def test_slow_requests_hold_up_no_quick_one_and_all_get_their_answer(play, tmp_path):
    async def scene(runner):
        await runner.run(answers.info)
        slow = [asyncio.create_task(runner.run(wait_for, tmp_path, name)) for name in "abcd"]
        await asyncio.sleep(1.1)
        await until(lambda: len(working(tmp_path)) == 2)
        assert b'"pieces": ' in (await runner.run(answers.info)).body
        assert not any(task.done() for task in slow)
        (tmp_path / "go").touch()
        assert [answer.body for answer in await asyncio.gather(*slow)] == [b'"a"', b'"b"', b'"c"', b'"d"']

    play(scene, long_seconds=1, max_long_requests=2)


def test_work_stops_when_its_client_leaves(play, tmp_path):
    async def scene(runner):
        async def receive():
            await until(lambda: working(tmp_path))
            return {"type": "http.disconnect"}

        request = Request(
            {"type": "http", "app": SimpleNamespace(state=SimpleNamespace(runner=runner))}, receive
        )
        with pytest.raises(ClientDisconnect):
            await api._json(request, wait_for, tmp_path, "left")
        await until(lambda: not working(tmp_path))

    play(scene)


def test_work_stops_when_its_time_is_up(play, tmp_path):
    async def scene(runner):
        with pytest.raises(TimeoutError):
            await runner.run(wait_for, tmp_path, "late")
        await until(lambda: not working(tmp_path))

    play(scene, max_seconds=0.3)


def test_warnings_reach_the_client(play):
    async def scene(runner):
        assert await runner.run(warn) == (b'{"remarks": ["unsure"]}', ["unsure"])

    play(scene)


def test_a_dead_worker_is_replaced(play):
    async def scene(runner):
        with pytest.raises(PolyindexError, match="a worker died"):
            await runner.run(die)
        assert (await runner.run(answers.info)).body

    play(scene)
