"""Serves the result panels: what a user's jobs of a workflow had to say."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from aiohttp import web

from .host import jobs, users
from .host.notices import VERDICTS, Notice, notices_of
from .host.results.history import follow_history
from .host.results.records import Record, records
from .host.routes import server_routes

# The outputs that panels draw. The browser's own copy does not survive a reload.
_DRAWN = ("tsg_spec", "tsg_steering", "tsg_chain")

Described = dict[str, Any]  # `Job` in web/src/results/protocol.ts


def _described(job: jobs.Job | None) -> Described | None:
    if job is None:
        return None
    outputs = {
        node: drawn
        for node, output in job.outputs.items()
        if (drawn := {key: output[key] for key in _DRAWN if key in output})
    }
    notices = list(notices_of(job))
    notices += _in_words(job, {notice["source"] for notice in notices})
    return {"id": job.id, "graph": job.as_wired, "notices": notices, "outputs": outputs}


def _in_words(job: jobs.Job, known: set[str]) -> list[Notice]:
    """The verdicts that ComfyUI has cached, where their frames have been deleted since."""
    return [
        {"kind": "info" if satisfied else "warning", "text": text, "node": node, "source": node}
        for node, output in job.outputs.items()
        if node in job.graph and node not in known
        for satisfied, text in zip(output.get("satisfied", ()), output.get("text", ()), strict=False)
    ]


def _earlier(stored: list[Record], latest: Described | None) -> Iterator[Described]:
    """For each node that the latest job did not get a verdict from, the last that it gave."""
    known = {each["source"] for each in latest["notices"] if each["kind"] in VERDICTS} if latest else set()
    for record in stored:
        if notices := [notice for notice in record.notices if notice["source"] not in known]:
            known |= {notice["source"] for notice in notices}
            yield {"id": record.id, "graph": record.graph, "notices": notices, "outputs": {}}


async def _results(request: web.Request) -> web.Response:
    workflow, user, running = request.query.get("workflow", ""), users.asking(), jobs.running()
    finished = _described(jobs.last_finished(workflow, user))
    stored = [each for each in records().of_workflow(workflow, user) if not running or each.id != running.id]
    reply = {
        "running": _described(running if running and running.is_of(workflow, user) else None),
        "finished": finished,
        "earlier": list(_earlier(stored, finished)),
    }
    return web.json_response(reply, dumps=partial(json.dumps, default=str))


async def _saved_as(request: web.Request) -> web.Response:
    records().share(request.query.get("workflow", ""), request.query.get("copy", "")[:100], users.asking())
    return web.json_response({})


async def _media(request: web.Request) -> web.StreamResponse:
    path = records().media(request.query.get("name", ""))
    if not (path and path.is_file()):
        raise web.HTTPNotFound
    return web.FileResponse(path)


def on_load() -> None:
    if (routes := server_routes()) is not None:
        users.note_owners()
        follow_history()
        routes.get("/tsg/results")(_results)
        routes.post("/tsg/results/copy")(_saved_as)
        routes.get("/tsg/results/media")(_media)
