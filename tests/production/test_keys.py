import re

from django.contrib.admin.models import LogEntry
from django.contrib.admin.utils import quote
from django.test import Client
from django.urls import reverse

from refunds.api.models import ApiKey

ADD = "/admin/api/apikey/add/"


def status_with(secret, path="/api/v1/orders/none"):
    return Client().get(path, headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_key_is_shown_once_works_within_its_scopes_and_is_revoked_for_good(admin_client):
    form = {"name": "orders", "scopes": ["status"]}
    issued = admin_client.post(ADD, form)
    [secret] = re.findall(r'id="api-key">(.+?)<', issued.text)
    assert "no-store" in issued["Cache-Control"]
    assert (status_with(secret), status_with(secret, "/metrics")) == (404, 403)

    page = reverse("admin:api_apikey_change", args=[quote(ApiKey.objects.get().pk)])
    for path in (page, "/admin/api/apikey/"):
        text = admin_client.get(path).text
        assert "orders" in text
        assert secret not in text
    assert secret not in str([admin_client.cookies, *LogEntry.objects.values()])

    admin_client.post(page, form | {"revoked": "on"})
    assert status_with(secret) == 401
    assert admin_client.post(page, form).status_code == 403
    assert admin_client.post(page.replace("change", "delete"), {"post": "yes"}).status_code == 403


def test_a_key_needs_a_known_scope(admin_client):
    for scopes in ([], ["everything"]):
        assert admin_client.post(ADD, {"name": "orders", "scopes": scopes}).context["errors"]
    assert not ApiKey.objects.exists()


def test_no_role_may_issue_keys(client, staff):
    client.force_login(staff("Ops", "Approver", "Finance"))
    assert client.post(ADD, {"name": "mine", "scopes": ["refund"]}).status_code == 403
