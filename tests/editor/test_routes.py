"""The routes on a plain aiohttp server. tests/browser meets them inside ComfyUI."""

import asyncio
import io
import threading

import pytest
from support.oversized import OVERSIZED

web = pytest.importorskip("aiohttp.web", reason="aiohttp comes with ComfyUI")

from aiohttp.test_utils import TestClient, TestServer  # noqa: E402

from tsg_core.editor import routes  # noqa: E402
from tsg_core.language.limits import MAX_CHARACTERS  # noqa: E402

VIEW = "/tsg/editor/view"
BODY = {"text": "cat appears at 2s", "length": 81, "fps": 16}


def serve(scenario):
    async def run():
        table, app = web.RouteTableDef(), web.Application(client_max_size=100 << 20)
        routes.EditorRoutes().add_to(table)
        app.add_routes(table)
        async with TestClient(TestServer(app)) as client:
            return await scenario(client)

    return asyncio.run(run())


async def _chunks():
    for _ in range(100):
        yield b" " * 10_000


@pytest.mark.parametrize(
    ("request_with", "status", "words"),
    [
        ({"json": BODY}, 200, "can be met"),
        ({"json": {**BODY, "text": "\ud83d at 1s"}}, 200, "U+D83D"),
        ({"json": {**BODY, "text": "#" + "🐈" * (MAX_CHARACTERS - 1)}}, 200, "empty"),
        ({"json": {**BODY, "length": 1}}, 400, "at least 5"),
        ({"json": []}, 400, "`text`"),
        ({"data": b"\xff{"}, 400, "not JSON"),
        ({"data": b"[" * 100_000}, 400, "not JSON"),
        ({"data": io.BytesIO(b" " * (routes.MAX_BYTES + 1))}, 413, "Shorten"),
        ({"data": _chunks()}, 413, "Shorten"),
    ],
)
def test_replies(request_with, status, words):
    async def scenario(client):
        reply = await client.post(VIEW, **request_with)
        assert reply.status == status
        assert words in str(await reply.json())

    serve(scenario)


def test_the_server_answers_while_a_spec_is_examined_and_sheds_a_backlog(monkeypatch):
    started, release = threading.Event(), threading.Event()

    def slow(body):
        started.set()
        assert release.wait(60)
        return {}

    monkeypatch.setattr("tsg_core.editor.requests.answer_view", slow)
    monkeypatch.setattr(routes, "MAX_WAITING", 1)

    async def scenario(client):
        first = asyncio.ensure_future(client.post(VIEW, json=BODY))
        await asyncio.to_thread(started.wait, 60)
        assert (await client.post(VIEW, json=BODY)).status == 503
        release.set()
        assert (await first).status == 200
        assert (await client.post(VIEW, json=BODY)).status == 200

    serve(scenario)


@pytest.mark.parametrize(("text", "says"), OVERSIZED.values(), ids=OVERSIZED)
def test_a_spec_past_a_limit_is_refused(text, says):
    async def scenario(client):
        reply = await client.post(VIEW, json=BODY | {"text": text})
        assert says in str(await reply.json())

    serve(scenario)
