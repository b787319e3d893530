"""The server: a Django app. `docs/architecture.md` describes its layers."""

from sessions_app.compat import moved
from ullage.compat import finder

finder.install(__name__, moved.MODULES, moved.NAMES)
