"""The one form that takes a password."""

from typing import Any

from allauth.account.utils import perform_login
from axes.backends import AxesStandaloneBackend
from django.conf import settings
from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _


class SignIn(LoginView):
    form_class = AdminAuthenticationForm
    template_name = "signin/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {
            "site_title": admin.site.site_title,
            "title": _("Log in"),
            "app_path": self.request.get_full_path(),
            "username": self.request.user.get_username(),
            "offers_oidc": settings.CONFIG.oidc is not None,
        }

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        # allauth opens the session only after the one-time code, if the account has one.
        response: HttpResponse = perform_login(
            self.request, form.get_user(), redirect_url=self.get_success_url()
        )
        return response


class LockOut(AxesStandaloneBackend):
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        # django-axes raises without a request, as when a script checks a password.
        if request is not None:
            super().authenticate(request, **credentials)
