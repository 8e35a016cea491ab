"""Only the pages of allauth that we use. Nobody signs up, or resets a password by e-mail."""

from allauth.account import views as account
from allauth.socialaccount.providers.openid_connect.views import callback
from django.urls import include, path

from ops_portal.signin import oidc

urlpatterns = [
    path("logout/", account.logout, name="account_logout"),
    path("reauthenticate/", account.reauthenticate, name="account_reauthenticate"),
    path("2fa/", include("allauth.mfa.urls")),
    path("oidc/<slug:provider_id>/login/", oidc.start, name="openid_connect_login"),
    path("oidc/<slug:provider_id>/callback/", callback, name="openid_connect_callback"),
]
