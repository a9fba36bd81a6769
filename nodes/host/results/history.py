"""Deletes the stored results of the jobs that a user takes out of ComfyUI's history."""

from aiohttp import web
from aiohttp.typedefs import Handler
from server import PromptServer

from .. import users
from ..notices import forget
from .records import records


def follow_history() -> None:
    records().on_delete = forget
    PromptServer.instance.app.middlewares.append(_after_clearing)


@web.middleware
async def _after_clearing(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.method != "POST" or request.path not in ("/history", "/api/history"):
        return await handler(request)
    queue = PromptServer.instance.prompt_queue
    before = set(queue.get_history())
    response = await handler(request)
    gone, user = before.difference(queue.get_history()), users.asking()
    # The history starts empty after a restart, so clearing it also takes the user's results from before.
    is_cleared = bool((await request.json()).get("clear"))
    records().delete(lambda record: record.id in gone or (is_cleared and record.user == user))
    forget(gone)
    PromptServer.instance.send_sync("tsg.results", {})
    return response
