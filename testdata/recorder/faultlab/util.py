"""Clock, waiting and seeded names."""
import random
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

WORDS = ["amber", "basalt", "cedar", "delta", "ember", "fjord", "garnet", "harbor", "indigo", "juniper", "kestrel", "lagoon", "maple", "nectar",
         "onyx", "pebble", "quartz", "raven", "sierra", "tundra", "umber", "violet", "willow", "xenon", "yarrow", "zephyr"]


def utc(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def iso(at: float | None) -> str | None:
    return None if at is None else f"{utc(at):%Y-%m-%dT%H:%M:%S.%f}Z"


def now() -> str | None:
    return iso(time.time())


def wait(what: str, check: Callable[[], T | None], timeout: float = 300, every: float = 0.5) -> T:
    """Return the first truthy result of check(). A refused connection counts as "not yet"."""
    deadline = time.time() + timeout
    while time.time() < deadline:
        try:
            if result := check():
                return result
        except OSError:
            pass
        time.sleep(every)
    raise TimeoutError(f"timed out waiting for {what}")


class Names(random.Random):
    """Seeded names that give no hint of the fault they are used for."""

    def suffix(self) -> str:
        return "".join(self.choices("bcdfghjklmnpqrstvwxz2456789", k=5))

    def word(self) -> str:
        return self.choice(WORDS)

    def name(self) -> str:
        return "-".join(self.sample(WORDS, 2))

    def namespace(self) -> str:
        return f"e2e-test-{self.name()}-{self.suffix()}"

    def hex(self, digits: int) -> str:
        return "".join(self.choices("0123456789abcdef", k=digits))
