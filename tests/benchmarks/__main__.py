"""`make bench`. Name parts to run only those: `python -m tests.benchmarks drain latency`."""

import gc
import os
import resource
import sys
from importlib import import_module

import django

PARTS = ["drain", "latency", "scale", "books", "soak"]

parts = sys.argv[1:] or PARTS
if not set(parts) <= set(PARTS):
    sys.exit(f"The parts are {', '.join(PARTS)}.")
print("On", "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite, and so without peers")

_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
gc.disable()  # The sandbox runs in this process, and its pauses would count against every engine.
for part in parts:
    import_module(f"tests.benchmarks.{part}").run()
