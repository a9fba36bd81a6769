"""The editor's HTTP routes. Their work runs on a thread of its own, so the server keeps answering."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from aiohttp import web

from ..errors import TSGError
from ..language.limits import MAX_CHARACTERS

if TYPE_CHECKING:
    from .view import Json

# The longest spec that the parser takes fits even if JSON spends twelve bytes on every character.
MAX_BYTES = 16 * MAX_CHARACTERS
MAX_WAITING = 32


def _refuse(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


class EditorRoutes:
    def __init__(self) -> None:
        # One thread: more would only take the interpreter from sampling.
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="tsg-editor")
        self._waiting = 0

    def add_to(self, routes: web.RouteTableDef) -> None:
        routes.post("/tsg/editor/view")(self._view)
        routes.post("/tsg/editor/edit")(self._edit)
        routes.get("/tsg/editor/vocabulary")(self._vocabulary)

    async def _view(self, request: web.Request) -> web.Response:
        from .requests import answer_view  # Late, as below, to keep ComfyUI's start-up short.

        return await self._post(request, answer_view)

    async def _edit(self, request: web.Request) -> web.Response:
        from .requests import answer_edit

        return await self._post(request, answer_edit)

    async def _vocabulary(self, request: web.Request) -> web.Response:
        from .requests import answer_vocabulary

        return await self._run(answer_vocabulary)

    async def _post(self, request: web.Request, answer: Callable[[object], Json]) -> web.Response:
        try:
            body = json.loads(await request.clone(client_max_size=MAX_BYTES).read())
        except web.HTTPRequestEntityTooLarge:
            return _refuse(413, f"The spec is larger than the limit of {MAX_BYTES:,} bytes. Shorten it.")
        except (ValueError, RecursionError):
            return _refuse(400, "The request is not JSON. Send an object with text, length and fps.")
        return await self._run(lambda: answer(body))

    async def _run(self, answer: Callable[[], Json]) -> web.Response:
        if self._waiting >= MAX_WAITING:
            return _refuse(503, "The editor has too many requests waiting. Try again in a moment.")
        self._waiting += 1
        try:
            text = await asyncio.get_running_loop().run_in_executor(
                self._worker, lambda: json.dumps(answer())
            )
        except TSGError as error:
            return _refuse(400, getattr(error, "message", str(error)))
        finally:
            self._waiting -= 1
        return web.json_response(text=text)
