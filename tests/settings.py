"""The real settings, in a home of their own and with no installation's configuration."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("OPS_PORTAL_")]:
    del os.environ[name]
os.environ["OPS_PORTAL_HOME"] = tempfile.mkdtemp(prefix="ops-portal-tests-")
atexit.register(shutil.rmtree, os.environ["OPS_PORTAL_HOME"], ignore_errors=True)

from ops_portal.settings import *  # noqa: E402, F403
from ops_portal.settings import DATABASES, HOME  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # On disk, as in production, so that threads and processes can share it.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# Otherwise every test client indexes all static files.
WHITENOISE_AUTOREFRESH = True
