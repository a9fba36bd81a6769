"""ComfyUI's entry point."""

from typing import Any

WEB_DIRECTORY = "web/dist"


async def comfy_entrypoint() -> Any:
    # Imported late: pytest also loads this file, without a parent package.
    from .nodes import TSGExtension

    return TSGExtension()
