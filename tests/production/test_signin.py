from datetime import timedelta

import pytest
import requests
from allauth.mfa.models import Authenticator
from axes.models import AccessAttempt
from django.contrib.auth import get_user
from django.contrib.auth.models import Group, Permission, User
from django.core.management import CommandError, call_command
from django.db import transaction
from django.db.models import F
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from refunds.acts.second_person import objection
from tests.production.identity import identity_provider, one_time_code

PASSWORD = "only-for-these-tests"
PUBLIC = {"public_url": "https://ops.example"}
ENROL, ASK_CODE = "/accounts/2fa/totp/activate/", "/accounts/2fa/authenticate/"

pytestmark = pytest.mark.django_db


@pytest.fixture
def person(staff):
    def with_password(*roles):
        user = staff(*roles, name="someone")
        user.set_password(PASSWORD)
        user.save()
        return user

    return with_password


def sign_in(client, password=PASSWORD, username="someone", then="/admin/"):
    form = {"username": username, "password": password, "next": then}
    return client.post("/admin/login/", form, follow=True)


def landing(client, path="/admin/"):
    """Where a visit ends up."""
    return client.get(path, follow=True).wsgi_request.path


def is_inside(client):
    return landing(client, "/admin/password_change/") == "/admin/password_change/"


def enrol(client):
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = client.get(ENROL).context["form"].secret
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transaction, "on_commit", lambda then: then())  # A test never commits.
        client.post(ENROL, {"code": one_time_code(secret)})
    return secret


@pytest.fixture
def secret(person, configure):
    """Of an Ops account with an authenticator, on a public site."""
    configure(site=PUBLIC)
    person("Ops")
    sign_in(browser := Client())
    return enrol(browser)


class TestPasswords:
    def test_a_password_is_enough_on_a_local_site(self, client, person):
        person("Ops")
        sign_in(client)
        assert is_inside(client)
        assert Client().login(username="someone", password=PASSWORD)

    def test_signing_in_never_leads_to_another_site(self, client, person):
        person("Ops")
        form = {"username": "someone", "password": PASSWORD, "next": "https://other.example/"}
        assert client.post("/admin/login/", form).url == "/admin/"

    def test_five_wrong_passwords_lock_that_account_for_a_while(self, client, person):
        person("Ops")
        User.objects.create_user("colleague", password=PASSWORD, is_staff=True)
        assert [sign_in(client, "wrong").status_code for _ in range(5)] == [200] * 4 + [429]
        assert "Too many wrong passwords" in sign_in(client).text
        assert not is_inside(client)
        assert "wrong" not in str(list(AccessAttempt.objects.values()))

        sign_in(colleague := Client(), username="colleague")
        assert is_inside(colleague)

        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
        sign_in(client)
        assert is_inside(client)

    def test_a_session_ends_on_time_however_much_it_is_used(self, client, person, monkeypatch):
        person("Ops")
        sign_in(client)
        start = timezone.now()
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=11))
        client.post("/accounts/reauthenticate/", {"password": PASSWORD})  # Saves the session.
        assert is_inside(client)
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=12, seconds=1))
        assert not is_inside(client)

    @pytest.mark.parametrize("page", ["signup", "password/reset", "email", "3rdparty"])
    def test_there_is_no_self_service(self, client, page):
        assert client.get(f"/accounts/{page}/").status_code == 404


class TestSecondFactor:
    @pytest.mark.parametrize("role", ["Ops", "Approver", "Finance"])
    def test_a_role_that_moves_money_must_enrol_first(self, client, person, configure, role):
        configure(site=PUBLIC)
        person(role)
        sign_in(client)
        assert client.get("/admin/").url == client.post("/admin/").url == ENROL
        enrol(client)
        assert is_inside(client)

    def test_support_needs_none_until_it_is_given_more(self, client, person, configure):
        configure(site=PUBLIC)
        user = person("Support")
        sign_in(client)
        assert is_inside(client)
        user.user_permissions.add(Permission.objects.filter(codename="add_apikey").first())
        assert client.get("/admin/").url == ENROL

    def test_a_superuser_must_enrol(self, admin_client, configure):
        configure(site=PUBLIC)
        assert admin_client.get("/admin/auth/user/").url == ENROL

    def test_the_admins_form_opens_no_session_before_the_code(self, client, secret):
        assert sign_in(client).wsgi_request.path == ASK_CODE
        assert get_user(client).is_anonymous
        client.post(ASK_CODE, {"code": one_time_code(secret, periods_ahead=5)})
        assert get_user(client).is_anonymous
        client.post(ASK_CODE, {"code": one_time_code(secret)})
        assert is_inside(client)

    def test_a_code_works_once(self, secret):
        code, browsers = one_time_code(secret), [Client(), Client()]
        for browser in browsers:
            sign_in(browser)
            browser.post(ASK_CODE, {"code": code})
        assert [is_inside(browser) for browser in browsers] == [True, False]

    def test_five_wrong_codes_lock_out_the_right_one(self, client, secret):
        sign_in(client)
        for _ in range(5):
            client.post(ASK_CODE, {"code": "wrong"})
        sign_in(client)
        client.post(ASK_CODE, {"code": one_time_code(secret)})
        assert not is_inside(client)

    def test_a_session_from_before_enrolment_needs_a_code(self, client, secret):
        client.force_login(User.objects.get())
        for page in ("/admin/", "/accounts/2fa/recovery-codes/", "/accounts/2fa/totp/deactivate/"):
            assert landing(client, page) == "/accounts/2fa/reauthenticate/"
        client.post("/accounts/2fa/reauthenticate/", {"code": one_time_code(secret)})
        assert is_inside(client)

    def test_neither_the_database_nor_the_admin_shows_the_secret(
        self, secret, admin_client, configure
    ):
        configure()
        stored = Authenticator.objects.get(type="totp")
        assert secret not in str(stored.data)
        page = admin_client.get(reverse("admin:mfa_authenticator_change", args=[stored.pk]))
        assert "someone" in page.text
        assert stored.data["secret"] not in page.text

    def test_after_a_change_of_key_the_page_says_so_and_a_reset_helps(
        self, client, secret, settings
    ):
        settings.SECRET_KEY = "another " * 8
        sign_in(client)
        assert "another SECRET_KEY" in client.post(ASK_CODE, {"code": one_time_code(secret)}).text
        call_command("reset_second_factor", "someone")
        sign_in(client)
        enrol(client)
        assert is_inside(client)
        with pytest.raises(CommandError, match="No account named nobody"):
            call_command("reset_second_factor", "nobody")


@pytest.fixture(scope="module")
def running_provider():
    with identity_provider() as provider:
        yield provider


class TestCompanyAccounts:
    @pytest.fixture(autouse=True)
    def company(self, running_provider, configure):
        running_provider.reset()
        configure(site=PUBLIC, oidc=running_provider.settings)
        return running_provider

    def sign_in(self, client, query=""):
        to_provider = client.get(f"/accounts/oidc/company/login/?next=/admin/{query}").url
        back = requests.get(to_provider, allow_redirects=False).headers["Location"]
        return client.get(back, follow=True)

    def roles(self, username="agent"):
        return sorted(Group.objects.filter(user__username=username).values_list("name", flat=True))

    def test_groups_become_roles_and_no_code_is_asked(self, client, company):
        assert "company account" in client.get("/admin/login/").text
        company.claims["groups"] = ["food-ops", "cfo", "Finance", "football"]
        self.sign_in(client)
        assert is_inside(client)
        assert self.roles() == ["Approver", "Ops"]
        user = get_user(client)
        assert not user.is_superuser
        assert not user.has_usable_password()

    def test_a_persons_local_account_is_no_second_person(self, client, company, person):
        company.claims["email"] = "ada@example.com"
        self.sign_in(client)
        local = person("Approver")
        assert not objection(get_user(client), local)
        local.email = "ada@example.com"
        assert objection(get_user(client), local)

    def test_groups_may_come_in_the_id_token_and_as_one_name(self, client, company):
        del company.claims["groups"]
        company.id_token_only = {"groups": "helpdesk"}
        self.sign_in(client)
        assert self.roles() == ["Support"]

    def test_roles_follow_the_groups_at_each_sign_in(self, company):
        self.sign_in(Client())
        company.claims["groups"] = ["helpdesk"]
        self.sign_in(Client())
        assert self.roles() == ["Support"]
        company.claims["groups"] = []
        assert "None of your company groups" in self.sign_in(client := Client()).text
        assert (self.roles(), is_inside(client)) == ([], False)

    def test_without_a_role_no_account_is_made(self, client, company):
        company.claims["groups"] = "food-ops-alumni"
        self.sign_in(client)
        assert not User.objects.exists()

    def test_a_deactivated_account_stays_out(self, client):
        self.sign_in(Client())
        User.objects.update(is_active=False)
        assert "inactive" in self.sign_in(client).text
        assert not is_inside(client)

    def test_an_identity_never_takes_over_a_local_account(self, client, company, admin_user):
        company.claims |= {
            "preferred_username": admin_user.username,
            "email": admin_user.email,
            "email_verified": True,
        }
        client.force_login(admin_user)
        self.sign_in(client, "&process=connect")
        assert is_inside(client)
        assert get_user(client) != admin_user
        assert not admin_user.socialaccount_set.exists()

    @pytest.mark.parametrize("claim", [{"aud": "another-app"}, {"iss": "another"}, {"exp": 1}])
    def test_a_token_that_is_not_for_us_is_refused(self, client, company, claim):
        company.id_token_only = claim
        assert "did not work" in self.sign_in(client).text
        assert not User.objects.exists()

    def test_a_provider_that_is_down_gives_a_message(self, client, company):
        company.is_down = True
        assert "did not work" in client.get("/accounts/oidc/company/login/", follow=True).text

    def test_unconfigured_it_is_not_offered(self, client, configure):
        configure()
        assert "company account" not in client.get("/admin/login/").text
        assert client.get("/accounts/oidc/company/login/").status_code == 404

    def test_an_unknown_provider_is_not_found(self, client):
        assert client.get("/accounts/oidc/other/login/").status_code == 404


class TestAccounts:
    def test_one_form_makes_an_account_that_can_work(self, admin_client, client):
        form = {"username": "someone", "password1": PASSWORD, "password2": PASSWORD}
        admin_client.post(
            "/admin/auth/user/add/", form | {"groups": Group.objects.get(name="Ops").pk}
        )
        sign_in(client)
        assert client.get("/admin/queue/").status_code == 200

    def test_no_account_is_deleted_and_no_role_is_edited(self, admin_client, person):
        user, role = person("Support"), Group.objects.get(name="Support")
        assert admin_client.get(f"/admin/auth/user/{user.pk}/delete/").status_code == 403
        assert admin_client.get(f"/admin/auth/group/{role.pk}/change/").status_code == 404

    def test_the_menu_keeps_them_under_one_heading(self, admin_client):
        section, links = admin_client.get("/admin/").context["navigation"][-1]
        assert (section, [link.label for link in links[:2]]) == ("Access", ["Users", "API keys"])
