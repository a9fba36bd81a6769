"""Serves another front end to a browser whose cookie names it, so that one server does for every version."""

from aiohttp import web
from server import PromptServer
from support.browser import find_front_end


@web.middleware
async def serve_chosen(request, handler):
    version = request.cookies.get("front_end")
    if version in ("oldest", "newest") and (root := find_front_end(version)):
        file = (root / (request.path.lstrip("/") or "index.html")).resolve()
        if file.is_relative_to(root.resolve()) and file.is_file():
            return web.FileResponse(file)
    return await handler(request)


PromptServer.instance.app.middlewares.append(serve_chosen)
NODE_CLASS_MAPPINGS = {}
