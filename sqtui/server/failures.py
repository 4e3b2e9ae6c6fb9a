"""Every failure leaves as `{error, code}`."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from sqengine.strategy.findings import InvalidForm, findings_of
from sqengine.wire.replies import Failure
from sqengine.wire.requests.market import MAX_LABEL, MAX_VENDOR_KEY
from sqfeeds.errors import Refusal
from sqtui.statuses import status_of


def failure_response(refusal: Refusal, status: int | None = None) -> Response:
    findings = refusal.findings if isinstance(refusal, InvalidForm) else None
    body = Failure(error=refusal.message, code=refusal.code, findings=findings).model_dump_json(exclude_none=True)
    status = status or status_of(refusal)
    return Response(body, status, {"www-authenticate": "Bearer"} if status == 401 else None, "application/json")


class Refused(HTTPException):
    """Carries a refusal out of body parsing, where FastAPI lets only this kind of exception through."""

    def __init__(self, status: int, refusal: Refusal, headers: dict[str, str] | None = None) -> None:
        super().__init__(status, headers=headers)
        self.refusal = refusal


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(_: Request, refusal: Refusal) -> Response:
        return failure_response(refusal)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        if error.body is None and any(each["loc"] == ("body",) for each in error.errors()):
            return failure_response(Refusal("This request needs a JSON body.", "missing_body"), 422)
        errors = [each | {"loc": each["loc"][1:]} for each in error.errors()]
        if request.url.path.startswith("/v1/auth/"):
            # These bodies hold vendor keys, which a finding would quote.
            lengths = f"A key is at most {MAX_VENDOR_KEY:,} characters, and a label {MAX_LABEL}."
            message = f"Send {{provider, key, secret?, label?, replace?}}, each as text. {lengths}"
            return failure_response(Refusal(message, "bad_value"), 422)
        return failure_response(InvalidForm(findings_of(errors, error.body or dict(request.query_params))))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        message = f"{request.method} {request.url.path[:200]}: {error.detail}. GET /llms.txt lists the routes."
        refusal = (
            error.refusal
            if isinstance(error, Refused)
            else Refusal(message, HTTPStatus(error.status_code).name.lower())
        )
        response = failure_response(refusal, error.status_code)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def broken(_: Request, __: Exception) -> Response:
        return failure_response(
            Refusal("The sandbox hit a fault of its own. Its log has the details.", "internal"), 500
        )
