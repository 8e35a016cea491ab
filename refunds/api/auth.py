"""Who is calling, and may they?"""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from refunds.api.models import ApiKey


class BearerKey(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, ApiKey] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.isprintable():
            return None
        try:
            key = ApiKey.objects.get_from_key(secret.strip())
        except ApiKey.DoesNotExist:
            raise AuthenticationFailed("This key is unknown or revoked.") from None
        assert isinstance(key, ApiKey)
        if key.has_expired:
            raise AuthenticationFailed("This key has expired.")
        return AnonymousUser(), key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasScope(BasePermission):
    """Requires a key with the view's `scope`."""

    message = "This key lacks the scope for this call."

    def has_permission(self, request: Request, view: Any) -> bool:
        key: object = request.auth
        return isinstance(key, ApiKey) and getattr(view, "scope", None) in key.scopes


class BearerKeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerKey
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
