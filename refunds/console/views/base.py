from typing import Any, cast

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.forms import BaseForm
from django.http import HttpRequest
from django.template.response import TemplateResponse


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def has_any(request: HttpRequest, permissions: tuple[str, ...]) -> bool:
    return any(map(request.user.has_perm, permissions))


def require(request: HttpRequest, *permissions: str) -> None:
    """Any one of them will do."""
    if not has_any(request, permissions):
        raise PermissionDenied


def page(request: HttpRequest, name: str, **context: Any) -> TemplateResponse:
    context = admin.site.each_context(request) | context
    return TemplateResponse(request, f"console/{name}.html", context)


def complain(request: HttpRequest, form: BaseForm) -> None:
    for errors in form.errors.values():
        messages.error(request, " ".join(map(str, errors)))
