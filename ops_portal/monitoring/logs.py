"""One JSON object a line, with ids to search by, and no secret or phone number."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import structlog
from django.http import HttpRequest, HttpResponse
from structlog.typing import EventDict

from ops_portal.config import SHORTEST_SECRET

logger = logging.getLogger(__name__)

View = Callable[[HttpRequest], HttpResponse]

current_request_id = ContextVar("request_id", default="")

# What a call to a logger may add through `extra`. Anything else is dropped: Django, for one,
# passes the whole request, and a query string can hold a phone number.
FIELDS = (
    *("order_id", "subject", "saga_id", "saga_kind", "step_id", "step", "service"),
    *("call", "outcome", "error", "state", "attention"),
    *("method", "route", "status_code", "duration_ms"),
)
# These hold other people's words, where the rest hold ids.
FREE_TEXT = ("event", "error", "exception")

REQUEST_ID = re.compile(r"[A-Za-z0-9_.:=-]{1,100}")
API_KEY = re.compile(r"\b[A-Za-z0-9]{8}\.[A-Za-z0-9]{32}\b")
PHONE = re.compile(
    r"""
    (?P<harmless>
        \d{4}-\d\d-\d\d\b                    # A date
        | \b\d{1,3}(\.\d{1,3}){3}\b(?!\.\d)  # An IP address
        | :\d{2,5}\ \(\d{1,7}\)              # A port and a process id
    )
    | (?: %2B | \+ | \b ) \d (?: (?:[ ().+-]|%20){0,2} \d ){8,14} \b
    """,
    re.VERBOSE,
)


def json_formatter(secrets: Iterable[str]) -> logging.Formatter:
    hidden = sorted((s for s in secrets if len(s) >= SHORTEST_SECRET), key=len, reverse=True)

    def redact(logger: Any, method: str, line: EventDict) -> EventDict:
        for field in line.keys() & FREE_TEXT:
            text = str(line[field])
            for secret in hidden:
                text = text.replace(secret, "[secret]")
            text = API_KEY.sub("[secret]", text)
            line[field] = PHONE.sub(lambda found: found["harmless"] or "[number]", text)
        return line

    return structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.processors.TimeStamper("iso"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(FIELDS),
            _add_request_id,
            structlog.processors.format_exc_info,
            redact,
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.JSONRenderer(),
        ]
    )


def _add_request_id(logger: Any, method: str, line: EventDict) -> EventDict:
    # Django logs a 4xx after the last middleware has returned, but passes the request along.
    request = getattr(line["_record"], "request", None)
    if request_id := current_request_id.get() or getattr(request, "id", ""):
        line["request_id"] = request_id
    return line


def trace_requests(get_response: View) -> View:
    """Middleware that gives each request an id, the caller's own if it sent one."""

    def trace(request: HttpRequest) -> HttpResponse:
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = vars(request)["id"] = (
            given if REQUEST_ID.fullmatch(given) else uuid.uuid4().hex
        )
        began, token = time.monotonic(), current_request_id.set(request_id)
        try:
            response = get_response(request)
            response["X-Request-ID"] = request_id
            if logger.isEnabledFor(logging.INFO):
                logger.info("Request", extra=_summary(request, response, began))
            return response
        finally:
            current_request_id.reset(token)

    return trace


def _summary(request: HttpRequest, response: HttpResponse, began: float) -> dict[str, Any]:
    match = request.resolver_match
    summary = {
        "method": request.method,
        "route": match and match.route,
        "status_code": response.status_code,
        "duration_ms": round((time.monotonic() - began) * 1000),
    }
    if match and "order_id" in match.kwargs:
        summary["order_id"] = match.kwargs["order_id"]
    return summary
