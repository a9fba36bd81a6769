"""Messages for the user."""

import logging

from server import PromptServer


def tell(node_id: str | None, text: str, warn: bool = False) -> None:
    """Log one line, and show it on the node if a front end is listening."""
    logging.log(logging.WARNING if warn else logging.INFO, "TSG: %s", text)
    server = getattr(PromptServer, "instance", None)
    if server is not None and node_id is not None:
        server.send_progress_text(text, node_id, server.client_id)
