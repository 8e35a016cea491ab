"""What `manage.py` and `ops-portal` run."""

import os
import sys

from django.conf import settings
from django.core.management import execute_from_command_line

from ops_portal.config import ConfigError

# These need nothing of an installation, so they are kept from even reading its configuration.
STANDALONE = ("demo", "sandbox")


def main() -> None:
    if sys.argv[1:2] and sys.argv[1] in STANDALONE:
        settings.configure(INSTALLED_APPS=["ops_portal"])
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ops_portal.settings")
    try:
        execute_from_command_line()
    except ConfigError as error:
        sys.exit(str(error))
