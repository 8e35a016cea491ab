"""The real settings, for a worker that a test can strike at an exact moment."""

from ops_portal.settings import *  # noqa: F403
from ops_portal.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.chaos.traps.Traps"]
