"""What the nodes have to say, kept for their result panels.

A notice is filed under the signature of the node that was executing when it was given. It is therefore
found again whenever ComfyUI answers for that node from its cache, and no longer once its inputs change.
Each user's notices are filed apart.
"""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from comfy_execution.progress import get_progress_state
from comfy_execution.utils import get_executing_context
from server import PromptServer

from . import jobs, users
from .jobs import Graph, Job
from .results.records import records
from .users import User

Notice = dict[str, Any]  # `Notice` in web/src/results/protocol.ts
GraphCheck = Callable[[Graph, Collection[str]], Iterable[tuple[str, str, str]]]

VERDICTS = ("clips", "take")  # the kinds of notice that outlast a restart, with those of the same node
KEPT = 512  # executions; the largest, a check, takes some tens of kilobytes


@dataclass
class _Execution:
    job: str
    began: int = field(default_factory=lambda: int(time.time() * 1000))  # as ComfyUI stamps its events
    # By the signature of the node to show it on, and a key under which a later notice replaces it.
    notices: dict[tuple[str, str], Notice] = field(default_factory=dict)


_executions: OrderedDict[tuple[User, str], _Execution] = OrderedDict()
_graph_checks: list[GraphCheck] = []


def log(text: str, warn: bool = False) -> None:
    """Log a message about the running job, unless it is a user's: ComfyUI shows its log to every user."""
    job = jobs.running()
    if job is None or job.user is None:
        logging.log(logging.WARNING if warn else logging.INFO, "TSG: %s", text)


def tell(node_id: str | None, text: str, warn: bool = False, key: str | None = None) -> None:
    """Log a message, and add it to the panel of the executing node or of a node before it."""
    log(text, warn)
    show(node_id, key or text, {"kind": "warning" if warn else "info", "text": text})


def show(node_id: str | None, key: str, notice: Notice) -> None:
    """Add a notice to a node's panel, in place of any that this execution gave it under the same key."""
    job, context = jobs.running(), get_executing_context()
    if job is None or context is None:
        return
    # A node that TSG Retry or a loop has copied speaks as its original.
    original = get_progress_state().dynprompt.get_display_node_id
    digests = jobs.signatures(job.graph, fingerprints=True)
    if (source := digests.get(original(context.node_id))) is None:
        return
    execution = _executions.pop((job.user, source), None)
    if execution is None or execution.job != job.id:
        execution = _Execution(job.id)
    execution.notices[digests.get(original(node_id), source), key] = notice
    _executions[job.user, source] = execution
    if len(_executions) > KEPT:
        _executions.popitem(last=False)
    if any(each["kind"] in VERDICTS for each in execution.notices.values()):
        records().update(job, lambda: _of_verdicts(job))
    # Every user's browser gets this, so it says nothing of the job.
    PromptServer.instance.send_sync("tsg.results", {})


def watch(check: GraphCheck) -> None:
    """Have every queued graph checked for faults of wiring, whatever ComfyUI has cached.

    `check` yields the node to warn on, the last node that the fault involves, and the warning.
    """
    _graph_checks.append(check)
    if server := getattr(PromptServer, "instance", None):

        def log_faults(request: dict[str, Any]) -> dict[str, Any]:
            if users.asking() is None:
                for _, _, text in check(request.get("prompt", {}), ()):
                    logging.warning("TSG: %s", text)
            return request

        server.add_on_prompt_handler(log_faults)


def notices_of(job: Job) -> Iterator[Notice]:
    """All that is known of a job's graph, each with the `node` to show it on and its `source`."""
    yield from _refusal(job)
    for check in _graph_checks:
        for node, source, text in check(job.graph, job.bypassed):
            yield {"kind": "warning", "text": text, "node": node, "source": source}
    yield from (notice for _, notice in _given(job))


def _given(job: Job) -> Iterator[tuple[_Execution, Notice]]:
    digests = jobs.signatures(job.graph, fingerprints=True)
    for source, digest in digests.items():
        if execution := _execution_of(job, source, digest):
            nearest = {digests[key]: key for key in reversed(jobs.lineage(job.graph, source))}
            for (target, _), notice in list(execution.notices.items()):
                yield execution, {**notice, "node": nearest.get(target, source), "source": source}


def _of_verdicts(job: Job) -> list[Notice]:
    """What this job's own checks have said."""
    own = [notice for execution, notice in _given(job) if execution.job == job.id]
    sources = {notice["source"] for notice in own if notice["kind"] in VERDICTS}
    return [notice for notice in own if notice["source"] in sources]


def forget(job_ids: Collection[str]) -> None:
    for key, execution in list(_executions.items()):
        if execution.job in job_ids:
            _executions.pop(key, None)


def _execution_of(job: Job, node: str, signature: str) -> _Execution | None:
    """The execution behind a node's result.

    ComfyUI has one cache for all users. A node that it answered from there has that very result in this job,
    whoever ran it first.
    """
    own = _executions.get((job.user, signature))
    if own or node not in job.cached:
        return own
    equal = [found for (_, other), found in list(_executions.items()) if other == signature]
    # A later execution is not the one that this job was given.
    return equal[-1] if equal and equal[-1].began <= job.cached[node] else None


def _refusal(job: Job) -> Iterator[Notice]:
    """The error that ended a job, if the pack raised it or one of its nodes failed."""
    if (error := job.error) and ("tsg_core." in error["exception_type"] or error["node_type"][:3] == "TSG"):
        node = error["node_id"]
        yield {"kind": "error", "text": error["exception_message"].strip(), "node": node, "source": node}
