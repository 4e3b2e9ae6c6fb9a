"""What is settled about a book when it is made."""

from typing import Any

from pydantic import BaseModel

from sqengine.strategy.setup import Setup
from sqengine.wire.words import PLAY, PUSH


class Manifest(BaseModel, frozen=True):
    run_id: str
    name: str
    agent: str
    created_ms: int
    setup: Setup
    strategy: dict[str, Any] | None  # as it was sent
    source: str  # a provider, or push, play or synthetic
    bar_ms: int
    whole_volume: bool = True
    bars_a_second: float | None = None

    @property
    def is_live(self) -> bool:
        """Say whether the book runs on the sandbox's clock rather than on its own last bar."""
        return self.source not in (PUSH, PLAY)

    @property
    def mode(self) -> str:
        return "direct" if self.strategy is None else "rules"
