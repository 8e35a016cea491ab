"""Issuing and revoking API keys."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from refunds.api.models import DEFAULT_SCOPES, ApiKey, Scope


class ApiKeyForm(forms.ModelForm):  # type: ignore[type-arg]
    scopes = forms.MultipleChoiceField(
        label=_("Scopes"), choices=Scope, widget=forms.CheckboxSelectMultiple
    )


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = ApiKeyForm
    list_display = ("name", "prefix", "scope_names", "created", "expiry_date", "works")
    list_filter = ("revoked",)
    search_fields = ("name", "prefix")
    ordering = ("-created",)

    @admin.display(description=_("Scopes"))
    def scope_names(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    @admin.display(description=_("Active"), boolean=True)
    def works(self, key: ApiKey) -> bool:
        return not (key.revoked or key.has_expired)

    def get_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[Any]:
        return ["name", "scopes", "expiry_date", *(["revoked"] if obj else [])]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"scopes": DEFAULT_SCOPES}

    def has_change_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        return not (obj and obj.revoked) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        return False  # A revoked key stays, with its history.

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        if not change:
            vars(obj)["secret"] = ApiKey.objects.assign_key(obj)
        obj.save()

    def response_add(self, request: HttpRequest, obj: ApiKey, *args: Any) -> HttpResponse:
        # On a page of its own, since a message would be kept in a cookie.
        context = {"title": obj.name, "secret": vars(obj)["secret"]}
        return render(
            request, "api/key_issued.html", self.admin_site.each_context(request) | context
        )
