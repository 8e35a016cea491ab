from django.contrib.admin import apps as admin_apps


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "ops_portal.admin_site.OpsAdminSite"

    def ready(self) -> None:
        from django.contrib import admin
        from django_q import models as queue
        from rest_framework_api_key.models import APIKey

        super().ready()
        # Whoever may edit one of django-q2's schedules can run any importable function.
        admin.site.unregister([queue.Schedule, queue.Success, queue.Failure, queue.OrmQ])
        admin.site.unregister(APIKey)  # Ours, with scopes, is `refunds.api.models.ApiKey`.
