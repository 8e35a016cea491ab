"""The pages on which a superuser lets people in."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group, User
from django.db.models import ManyToManyField, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

# `migrate` makes the roles. Editing one would grant a power with no trace on the account.
admin.site.unregister([Group, User])


@admin.register(User)
class AccountAdmin(UserAdmin):  # type: ignore[type-arg]
    """One form makes an account that works: a name, a password and its roles."""

    add_fieldsets = [(None, {"fields": ["username", "email", "password1", "password2", "groups"]})]
    fieldsets = [
        (None, {"fields": ["username", "email", "password", "groups", "is_active", "is_superuser"]})
    ]
    list_display = ("username", "email", "roles", "is_active", "is_superuser", "last_login")
    list_filter = ("groups", "is_active", "is_superuser")
    filter_horizontal = ()
    formfield_overrides = {
        ManyToManyField: {
            "widget": forms.CheckboxSelectMultiple,
            "label": _("Roles"),
            "help_text": "",
        }
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=_("Roles"))
    def roles(self, user: User) -> str:
        return ", ".join(sorted(group.name for group in user.groups.all()))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff = True  # The portal has no other kind of user.
        super().save_model(request, obj, form, change)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """An account is deactivated instead, which keeps the record of whose accounts it made."""
        return False


class AuthenticatorAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """For a lost phone: once a person's authenticators are deleted, they set up a new one."""

    fields = list_display = ("user", "type", "created_at", "last_used_at")
    search_fields = ("user__username",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
