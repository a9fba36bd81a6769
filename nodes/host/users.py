"""Whose job is whose under --multi-user. ComfyUI knows the user of a request, but not that of a job."""

from contextvars import ContextVar
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from comfy.cli_args import args
from server import PromptServer

User = str | None  # None on a single-user server, and for a client that names no known user

_KEY = "tsg_user"
_asking: ContextVar[User] = ContextVar(_KEY, default=None)


def asking() -> User:
    """The user of the request that is being answered."""
    return _asking.get()


def owner(extra_data: dict[str, Any]) -> User:
    """The user who queued the job that has this `extra_data`."""
    return extra_data.get(_KEY) if args.multi_user else None


def note_owners() -> None:
    """From now on, each job that is queued carries its user."""
    if args.multi_user:
        # Prompt handlers are given only a request's body, and the user is in a header.
        PromptServer.instance.app.middlewares.append(_identify)
        PromptServer.instance.add_on_prompt_handler(_with_owner)


@web.middleware
async def _identify(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        user = PromptServer.instance.user_manager.get_request_user_id(request)
    except KeyError:
        user = None
    token = _asking.set(user)
    try:
        return await handler(request)
    finally:
        _asking.reset(token)


def _with_owner(body: dict[str, Any]) -> dict[str, Any]:
    # Always overwritten: a job copied from the history still names its first user.
    body.setdefault("extra_data", {})[_KEY] = asking()
    return body
