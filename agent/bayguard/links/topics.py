"""Every topic that bayguard defines. docs/mqtt.md describes their payloads."""


class Topics:
    def __init__(self, site: str) -> None:
        self._root = f"bayguard/{site}"
        self.status = f"{self._root}/status"
        self.event = f"{self._root}/event"
        self.command = f"{self._root}/command"

    def device(self, name: str) -> str:
        return f"{self._root}/device/{name}"

    def closing(self, breaker: str) -> str:
        return f"{self._root}/breaker/{breaker}/closing"

    def breaker_of(self, closing_topic: str) -> str:
        """Empty for any other topic."""
        name = closing_topic.removeprefix(f"{self._root}/breaker/").removesuffix("/closing")
        return name if self.closing(name) == closing_topic else ""

    def current(self, breaker: str) -> str:
        return f"{self._root}/breaker/{breaker}/current"

    def breaker(self, name: str) -> str:
        return f"{self._root}/breaker/{name}/state"

    def estimate(self, kind: str, name: str) -> str:
        return f"{self._root}/{kind}/{name}/state"

    def alarm(self, asset: str, name: str) -> str:
        return f"{self._root}/alarm/{asset}/{name}"
