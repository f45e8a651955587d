"""What the agent last said."""

import json
import math
import time
from typing import Any

STALE_S = 3  # it reports every second


class Feed:
    def __init__(self) -> None:
        self.status: dict[str, Any] = {}
        self.status_json = b"{}"
        self.outlooks: dict[str, list[list[float]]] = {}  # by breaker

    def take(self, line: bytes) -> None:
        if "outlook" in (message := json.loads(line)):
            self.outlooks |= message["outlook"]
        else:
            self.status, self.status_json = message, line

    @property
    def age_s(self) -> float:
        """Since the decision loop's last known tick. All processes share that clock."""
        decided_s: float = self.status.get("decided_s", -math.inf)
        return time.monotonic() - decided_s

    @property
    def fresh(self) -> bool:
        return self.age_s < STALE_S
