import pytest
from django.test import Client

from tests.console.pages import Person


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
