import pytest
from django.test import Client

from tests.console.pages import Person


@pytest.fixture(autouse=True)
def no_scan_of_static_files(settings):
    """WhiteNoise would otherwise list every static file for each new client."""
    settings.WHITENOISE_AUTOREFRESH = True


@pytest.fixture
def person(staff):
    """`person("Ops")` is signed in with that role."""

    def sign_in(*roles, name=None):
        client = Client()
        user = staff(*roles, name=name)
        client.force_login(user)
        return Person(user, client)

    return sign_in


@pytest.fixture
def ops(person):
    return person("Ops")


@pytest.fixture
def approver(person):
    return person("Approver")


@pytest.fixture
def support(person):
    return person("Support")
