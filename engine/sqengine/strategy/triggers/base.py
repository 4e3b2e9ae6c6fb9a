"""What every trigger has."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from sqengine.kernel.indicators.market import Market
from sqengine.strategy.drafts import Clash, Draft
from sqengine.strategy.forms import Form, NotAFlag
from sqfeeds.bars import Floats

MAX_PERIOD = 10_000

EdgeName = Literal["crosses_above", "crosses_below", "is_above", "is_below"]
Bars = Annotated[int, Field(ge=1, le=MAX_PERIOD, description="In decision bars."), NotAFlag]
Period = Annotated[int, Field(ge=2, le=MAX_PERIOD, description="In decision bars."), NotAFlag]

_EDGE_WORDS = {
    "crosses_above": "crosses above",
    "crosses_below": "crosses below",
    "is_above": "is at or above",
    "is_below": "is below",
}

TRIGGERS: dict[str, type["Trigger"]] = {}


class Reading(NamedTuple):
    """A column, how it must stand to another or to a level, and the values that a signal records."""

    left: Floats
    edge: EdgeName
    right: Floats | float
    shown: Mapping[str, Floats]


class Trigger(Form):
    example: ClassVar[str]  # its fields in JSON, without the braces

    trigger: str

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        for name in getattr(cls.__annotations__.get("trigger"), "__args__", ()):
            TRIGGERS[name] = cls

    @classmethod
    def clashes_in(cls, draft: Draft, book: Draft) -> Iterable[Clash]:
        """Compare the trigger's fields with each other and with its strategy's."""
        return ()

    @abstractmethod
    def english(self) -> str: ...


class MarketTrigger(Trigger):
    spans_the_day: ClassVar[bool] = False  # so that its warm-up must reach back to the day's first bar

    @abstractmethod
    def read(self, market: Market) -> Reading: ...

    @abstractmethod
    def bars_needed(self) -> int:
        """Return the number of decision bars up to and including the first one with a value."""


class Edged(Form):
    edge: EdgeName = Field(
        description="A cross fires once, as it happens. The other two hold for as long as they are so."
    )

    @property
    def looks_up(self) -> bool:
        return self.edge.endswith("above")

    def versus(self, left: str, right: str) -> str:
        return f"{left} {_EDGE_WORDS[self.edge]} {right}"
