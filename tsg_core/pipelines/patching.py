"""Temporary changes to another library's objects."""

from collections.abc import Iterator
from contextlib import contextmanager

_ABSENT = object()


@contextmanager
def shadowed(owner: object, name: str, value: object) -> Iterator[None]:
    """Give one instance its own `name` for a while. Its class and other instances are untouched."""
    own = vars(owner)
    before = own.get(name, _ABSENT)
    own[name] = value
    try:
        yield
    finally:
        # Offloading hooks rewrite `forward` in mid-run; their later value must stand.
        if own.get(name) is value:
            if before is _ABSENT:
                del own[name]
            else:
                own[name] = before
