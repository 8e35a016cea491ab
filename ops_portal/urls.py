from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from ops_portal.monitoring.metrics import Metrics
from ops_portal.not_found import NoSuchEndpoint
from ops_portal.signin.passwords import SignIn

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("accounts/", include("ops_portal.signin.urls")),
    # It shadows the admin's own view, which knows nothing of a second factor.
    path("admin/login/", SignIn.as_view(), name="account_login"),
    path("admin/", admin.site.urls),
    path("api/v1/", include("refunds.api.urls")),
    re_path("^api/v1/", NoSuchEndpoint.as_view()),
    path("api/schema", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(template_name="api/docs.html")),
    path("i18n/", include("django.conf.urls.i18n")),
    path("metrics", Metrics.as_view()),
    path("webhooks/", include("refunds.webhooks.urls")),
]
