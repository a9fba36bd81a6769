"""Serves the Temporal Spec node's editor."""

from ..tsg_core.editor.routes import EditorRoutes
from .host.routes import server_routes


def on_load() -> None:
    if (routes := server_routes()) is not None:
        EditorRoutes().add_to(routes)
