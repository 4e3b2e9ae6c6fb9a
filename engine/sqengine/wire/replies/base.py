"""What every reply is built on, and the reply to a request that failed."""

from decimal import Decimal

from pydantic import BaseModel, ConfigDict

from sqengine.strategy.findings import Finding

ZERO = Decimal(0)


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True, coerce_numbers_to_str=True)


class Failure(Reply):
    error: str
    code: str = ""
    findings: list[Finding] | None = None
