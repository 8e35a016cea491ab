"""Accounts that come from the company's identity provider, with its groups as roles."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from requests import RequestException

from refunds.acts.roles import ROLES

logger = logging.getLogger(__name__)


class CompanyAccounts(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def list_apps(self, request: HttpRequest, provider: str = "", **kwargs: Any) -> list[SocialApp]:
        if not (oidc := settings.CONFIG.oidc) or provider not in ("", None, "company"):
            return []
        app = SocialApp(
            provider="openid_connect",
            provider_id="company",
            client_id=oidc.client_id,
            secret=oidc.client_secret.get_secret_value(),
            settings={"server_url": oidc.issuer, "scope": oidc.scopes, "oauth_pkce_enabled": True},
        )
        return [app]

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        # An identity gets an account of its own: never one that is signed in, or shares its e-mail.
        sociallogin.state["process"] = AuthProcess.LOGIN
        sociallogin.email_addresses = []
        roles = _roles_of(sociallogin)
        if sociallogin.is_existing:
            _set_roles(sociallogin.user, roles)
        if not roles:
            raise _turn_away(request, _("None of your company groups has a role in this portal."))
        if not sociallogin.user.is_active:
            raise _turn_away(request, _("This account is inactive."))

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: None = None) -> User:
        sociallogin.user.is_staff = True
        user: User = super().save_user(request, sociallogin)
        _set_roles(user, _roles_of(sociallogin))
        return user

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: str = "", **details: Any
    ) -> None:
        raise _failure(request, details.get("exception") or error)


def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    """allauth's view, which answers 500 when the identity provider is down."""
    try:
        response: HttpResponse = views.login(request, provider_id)
    except RequestException as error:
        raise _failure(request, error) from None
    return response


def _roles_of(sociallogin: SocialLogin) -> list[str]:
    oidc, received = settings.CONFIG.oidc, sociallogin.account.extra_data
    assert oidc
    # Providers differ in which of the two carries the groups.
    claims = received.get("id_token", {}) | received.get("userinfo", {})
    groups = claims.get(oidc.groups_claim)
    return list(oidc.roles.granted_by(groups if isinstance(groups, list) else [groups]))


def _set_roles(user: User, roles: list[str]) -> None:
    others = user.groups.exclude(name__in=ROLES)
    user.groups.set([*others, *Group.objects.filter(name__in=roles)])


def _failure(request: HttpRequest, error: object) -> Exception:
    logger.warning("Company sign-in failed: %s", error)
    return _turn_away(request, _("Signing in with your company account did not work."))


def _turn_away(request: HttpRequest, why: str) -> Exception:
    messages.error(request, why)
    refusal: Exception = ImmediateHttpResponse(redirect("account_login"))
    return refusal
