from typing import Any

from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.views import APIView


class NoSuchEndpoint(APIView):
    """Under the API's prefix, even a path that matches nothing is answered in JSON."""

    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        self.format_kwarg = None
        raise NotFound("There is no such endpoint. Paths have no trailing slash.")
