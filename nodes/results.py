"""Serves the result panels: what a user's last jobs of a workflow had to say."""

import json
from functools import partial
from typing import Any

from aiohttp import web

from .host import jobs, users
from .host.notices import notices_of
from .host.routes import server_routes

# The outputs that panels draw. The browser's own copy does not survive a reload.
_DRAWN = ("tsg_spec", "tsg_steering", "tsg_chain")


def _described(job: jobs.Job | None) -> dict[str, Any] | None:
    if job is None:
        return None
    outputs = {
        node: drawn
        for node, output in job.outputs.items()
        if (drawn := {key: output[key] for key in _DRAWN if key in output})
    }
    graph = {
        key: {
            "class_type": node.get("class_type"),
            "inputs": node.get("_meta", {}).get(jobs.AS_WIRED, node.get("inputs", {})),
        }
        for key, node in job.graph.items()
    }
    return {"id": job.id, "graph": graph, "notices": list(notices_of(job)), "outputs": outputs}


async def _results(request: web.Request) -> web.Response:
    workflow, user, running = request.query.get("workflow", ""), users.asking(), jobs.running()
    reply = {
        "running": _described(running if running and running.is_of(workflow, user) else None),
        "finished": _described(jobs.last_finished(workflow, user)),
    }
    return web.json_response(reply, dumps=partial(json.dumps, default=str))


def on_load() -> None:
    if (routes := server_routes()) is not None:
        users.note_owners()
        routes.get("/tsg/results")(_results)
