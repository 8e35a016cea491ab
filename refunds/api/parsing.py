"""Reading a request's body.

Callers repeat a POST until it answers 2xx, 400 or 409, so whatever can never succeed is a 400
here, rather than a 413 or a 415 that would be repeated for ever.
"""

import json
from typing import Any, NoReturn

from rest_framework.exceptions import ParseError
from rest_framework.request import Request

# Each takes some eighty times its byte to build. A batch of the longest lists has about 40,000.
MAX_CONTAINERS = 300_000


def read_json(request: Request, max_bytes: int) -> Any:
    # Django reads no chunked body, although the server has already put it together.
    chunked = "HTTP_TRANSFER_ENCODING" in request.META
    stream = request.META["wsgi.input"] if chunked else request.stream
    body = stream.read(max_bytes + 1) if stream else b""
    if len(body) > max_bytes:
        raise ParseError(f"The body is larger than {max_bytes} bytes.", "too_large")
    if body.count(b"[") + body.count(b"{") > MAX_CONTAINERS:
        raise ParseError(f"The body has more than {MAX_CONTAINERS} brackets.", "too_large")
    try:
        return json.loads(body, object_pairs_hook=_without_repeats, parse_constant=_not_a_number)
    except ValueError as error:
        raise ParseError(f"The body is not valid JSON: {error}") from None
    except RecursionError:
        raise ParseError("The body is nested too deeply.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name[:100]!a} is given twice")
        fields[name] = value
    return fields


def _not_a_number(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
