"""Whether two accounts may be taken for two people."""

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db.models import Q
from django.utils.translation import gettext as _


def objection(requester: User, approver: User) -> str:
    """Why this approver may not decide on this person's requests. Empty if they may.

    Whoever makes or edits an account can sign in as it, so the admin's history ties the two. Two
    accounts that a third made are not tied, since that is how every real pair begins.
    """
    if requester.pk == approver.pk:
        return _("Nobody decides on their own request.")
    if requester.email and requester.email.casefold() == approver.email.casefold():
        return _("Both accounts have the same e-mail address, so someone else must decide.")
    edits = LogEntry.objects.filter(
        Q(user=requester, object_id=str(approver.pk))
        | Q(user=approver, object_id=str(requester.pk)),
        content_type=ContentType.objects.get_for_model(User),
    )
    if edits.exists():
        return _("One of you made or changed the other's account, so someone else must decide.")
    return ""
