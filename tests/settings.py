import atexit
import os
import shutil
import tempfile

# Before the real settings load, so that no test touches this machine's own folders.
_scratch = tempfile.mkdtemp(prefix="ullage-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
_OWNERS = ("ULLAGE_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "GOOSE_", "OPENCODE_", "QWEN_")
for _name in [name for name in os.environ if name.startswith(_OWNERS)]:
    del os.environ[_name]
os.environ["HOME"] = _scratch
os.environ["ULLAGE_HOME"] = f"{_scratch}/ullage"
# Playwright keeps an event loop on the tests' thread, which Django would take for a mistake.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

ON_POSTGRES = os.environ.get("TEST_DATABASE") == "postgres"
if ON_POSTGRES:
    # `conftest.py` starts the server and fills in its port.
    os.environ["ULLAGE_DATABASE_URL"] = "postgres://ullage@127.0.0.1/ullage"

from dashboard.settings import *  # noqa: E402, F403
from dashboard.settings import DATABASES  # noqa: E402

# Not in memory, so that the servers that the tests start can share it.
DATABASES["default"]["TEST"] = {"NAME": "tests" if ON_POSTGRES else f"{_scratch}/tests.sqlite3"}

# The real hasher is slow on purpose, and WhiteNoise would list every file for each new client.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
