import pytest

from ops_portal.config import Config


@pytest.fixture
def configure(settings):
    """`configure(site={...})` sets those tables as start-up would, but for the https settings."""

    def apply(**tables):
        config = settings.CONFIG = Config(**tables)
        settings.SAGAS, settings.REFUNDS = config.engine(), config.business()
        settings.PUBLIC_URL = config.site.public_url

    return apply
