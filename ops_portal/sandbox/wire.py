"""Requests and responses, free of any server, so that a simulation can skip the network."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


@dataclass
class Request:
    method: str
    service: str  # The path's first segment,
    path: str  # and the rest, with no leading slash.
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes

    @cached_property
    def json(self) -> Any:
        return json.loads(self.body or "{}")


@dataclass
class Response:
    status: int = 200
    body: Any = field(default_factory=dict)  # Bytes go out as they are, anything else as JSON.
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0
    hang_up: bool = False

    def encode(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


def error(status: int, code: str, message: str = "") -> Response:
    return Response(status, {"code": code, "message": message})
