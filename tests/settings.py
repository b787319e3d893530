import atexit
import os
import shutil
import tempfile

# Before the real settings load, so that no test touches this machine's own folders.
_scratch = tempfile.mkdtemp(prefix="ullage-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith(("ULLAGE_", "XDG_"))]:
    del os.environ[_name]
os.environ["HOME"] = _scratch
os.environ["ULLAGE_HOME"] = f"{_scratch}/ullage"
# Playwright keeps an event loop on the tests' thread, which Django would take for a mistake.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

from dashboard.settings import *  # noqa: E402, F403
from dashboard.settings import DATABASES  # noqa: E402

# A file, which the servers that the tests start can share.
DATABASES["default"]["TEST"] = {"NAME": f"{_scratch}/tests.sqlite3"}
