"""Notices that a language model wrote the prompt, to explain where a concept's word went."""

from comfy_execution.graph_utils import is_link
from comfy_execution.utils import get_executing_context

from .. import jobs


def rewritten_hint(prompt: str) -> str:
    """What to add to a binding error, if the executing node's prompt came from a prompt enhancer."""
    job, context = jobs.running(), get_executing_context()
    if job is None or context is None or context.node_id not in job.graph:
        return ""
    inputs = job.graph[context.node_id]["inputs"]
    source = inputs.get("prompt", inputs.get("text"))
    before = {key: job.graph[key] for key in jobs.lineage(job.graph, source[0])} if is_link(source) else {}
    enhancers = [key for key, node in before.items() if node["class_type"].startswith("TextGenerate")]
    # A switch may have passed the typed prompt on, in place of the enhancer's.
    if not enhancers or any(prompt in node["inputs"].values() for node in before.values()):
        return ""
    return (
        f"\nThe prompt enhancer (node #{enhancers[0]}) rewrote the prompt and dropped those words. "
        f"Turn it off, change its seed, or time a whole sentence, which is always added. It wrote:\n{prompt}"
    )
