"""Who may do what. Pages and operations check these permissions, never a group's name."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission

SUPPORT = "acts.support"
OPERATE = "acts.operate"
APPROVE = "acts.approve"
FINANCE = "acts.finance"

ROLES = {
    "Support": [SUPPORT],
    "Ops": [SUPPORT, OPERATE],
    "Approver": [SUPPORT, APPROVE],
    "Finance": [SUPPORT, FINANCE],
}


def install_roles(app_config: AppConfig, **kwargs: Any) -> None:
    create_permissions(app_config, verbosity=0)
    ours = Permission.objects.filter(content_type__app_label="acts")
    for name, permissions in ROLES.items():
        group, _ = Group.objects.get_or_create(name=name)
        group.permissions.add(*ours.filter(codename__in=[p.split(".")[1] for p in permissions]))
