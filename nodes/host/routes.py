"""Where ComfyUI's server collects routes."""

from aiohttp import web
from server import PromptServer


def server_routes() -> web.RouteTableDef | None:
    """None where the nodes are loaded without a server, as in a script."""
    server = getattr(PromptServer, "instance", None)
    return None if server is None else server.routes
