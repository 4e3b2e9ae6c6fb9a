"""Routes for writing and trying strategies."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from sqengine.strategy.document import Strategy
from sqengine.strategy.templates import TEMPLATES, find_template, render_template
from sqengine.strategy.triggers import catalogue
from sqengine.strategy.validation import validate
from sqengine.wire import replies
from sqengine.wire.requests import BacktestRequest, RenderRequest
from sqtui.server.routing import KeyedRoute, OpenRoute, TheSandbox

open_router = APIRouter(prefix="/v1", route_class=OpenRoute, tags=["strategies"])
router = APIRouter(prefix="/v1", route_class=KeyedRoute, tags=["strategies"])


@open_router.get("/templates")
def list_templates() -> replies.Templates:
    return replies.Templates(templates=[template.describe() for template in TEMPLATES.values()])


@open_router.get("/templates/{template_id}")
def get_template(template_id: str) -> replies.TemplateInfo:
    return find_template(template_id).describe()


@router.post("/templates/{template_id}")
def fill_template(template_id: str, request: RenderRequest | None = None) -> replies.Rendered:
    return render_template(template_id, request or RenderRequest())


@router.get("/triggers")
def list_triggers() -> dict[str, Any]:
    return {"triggers": catalogue()}


@router.get("/schema")
def get_schema() -> dict[str, Any]:
    return Strategy.model_json_schema()


@router.post("/validate")
def validate_strategy(document: Annotated[Any, Body()]) -> replies.Validation:
    return validate(document)


@router.post("/backtest")
def run_backtest(sandbox: TheSandbox, request: BacktestRequest) -> replies.Backtest:
    return sandbox.research.backtest(request)
