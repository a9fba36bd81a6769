"""What every command returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    text: str
    data: object  # printed in place of the text under --json
    status: int = 0  # 0 success, 1 not satisfied, 2 bad input
