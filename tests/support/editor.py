"""Asks the editor's server side as the browser does."""

from tsg_core.editor.requests import answer_edit, answer_view


def view(text, length=81, fps=16, **more):
    return answer_view({"text": text, "length": length, "fps": fps, **more})


def changed(text, changes):
    """Applies changes in UTF-16 units, as a browser does."""
    units = text.encode("utf-16-le")
    for change in reversed(changes):
        start, end = change["span"]["start"], change["span"]["end"]
        units = units[: 2 * start] + change["insert"].encode("utf-16-le") + units[2 * end :]
    return units.decode("utf-16-le")


def edit(text, action, length=81, fps=16, model=None, **fields):
    """The text after a gesture, and the reply."""
    gesture = {"action": action, **fields}
    reply = answer_edit({"text": text, "length": length, "fps": fps, "model": model, "gesture": gesture})
    return changed(text, reply["changes"]), reply


def fixes(text, **more):
    """For each fix that is offered, its title with the text and the prompt that it leaves."""
    offered = (fix for each in view(text, **more)["diagnostics"] for fix in each["fixes"])
    return {fix["title"]: (changed(text, fix["changes"]), fix.get("prompt")) for fix in offered}


def bars(shown):
    """Concept, kind, polarity, first and last frame of each bar of a view."""
    return [
        (shown["lanes"][bar["lane"]]["name"], bar["kind"], bar["present"], bar["first"], bar["last"])
        for bar in shown["bars"]
    ]


def report_only(graph):
    """An API graph's Steering Report node, with the nodes that feed it."""
    waiting = [key for key, node in graph.items() if node["class_type"] == "TSGSteeringReport"]
    kept = {}
    while waiting:
        node = kept[waiting[-1]] = graph[waiting[-1]]
        waiting[-1:] = [value[0] for value in node["inputs"].values() if isinstance(value, list)]
    return kept
