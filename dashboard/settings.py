"""Settings, all from the environment. `docs/settings.md` describes them."""

import warnings
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext

from dashboard import environment
from ullage import wire

# Lets Django's generic classes be subscripted, as the type annotations do.
django_stubs_ext.monkeypatch()

ULLAGE_HOME, SECRET_KEY = environment.home_and_secret()
ULLAGE_DEFAULT_LIMIT = environment.token_count("ULLAGE_DEFAULT_LIMIT")
ULLAGE_PUBLIC_URL = environment.origin("ULLAGE_PUBLIC_URL")
ULLAGE_PROBES = environment.import_paths("ULLAGE_PROBES")
ULLAGE_DEMO = (ULLAGE_HOME / "demo").is_file()

DEBUG = False
DATABASES = {"default": environment.database("ULLAGE_DATABASE_URL", ULLAGE_HOME / "ullage.sqlite3")}
DATA_UPLOAD_MAX_MEMORY_SIZE = wire.MAX_FRAME_BYTES

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *environment.names("ULLAGE_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = []
if ULLAGE_PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(ULLAGE_PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS.append(ULLAGE_PUBLIC_URL)
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = ULLAGE_PUBLIC_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
# Cookies ignore ports, so Django's usual names would clash with other apps on localhost.
SESSION_COOKIE_NAME = "ullage_demo_session" if ULLAGE_DEMO else "ullage_session"
CSRF_COOKIE_NAME = "ullage_csrf"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "sessions_app",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "dashboard.urls"
ASGI_APPLICATION = "dashboard.asgi.application"

AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "sesame.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
SESAME_ONE_TIME = True
SESAME_MAX_AGE = 24 * 60 * 60
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "board"

# In a checkout, templates and static files sit beside this package; in a wheel, inside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["sessions_app.templatetags.ullage"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
# WhiteNoise is synchronous, which costs nothing for a few small files.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
