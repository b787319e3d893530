"""Settings, all from the environment. `docs/settings.md` describes them."""

import warnings
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext

from dashboard import environment
from ullage import wire

# Lets Django's generic classes be subscripted, as the type annotations do.
django_stubs_ext.monkeypatch()

ULLAGE_HOME, SECRET_KEY = environment.home_and_secret()
ULLAGE_DEFAULT_LIMIT = environment.whole_number(
    "ULLAGE_DEFAULT_LIMIT", 128000, least=1, most=wire.MAX_TOKENS
)
_days = environment.whole_number("ULLAGE_RETENTION_DAYS", 30, most=36500)
ULLAGE_RETENTION_DAYS = 30 if _days is None else _days
ULLAGE_REDIS_URL = environment.redis_url("ULLAGE_REDIS_URL")
ULLAGE_PUBLIC_URL = environment.origin("ULLAGE_PUBLIC_URL")
ULLAGE_PROBES = environment.import_paths("ULLAGE_PROBES")
ULLAGE_STAFF_SEES = environment.one_of("ULLAGE_STAFF_SEES", "all", "totals")
ULLAGE_DELETED_SPEND = environment.one_of("ULLAGE_DELETED_SPEND", "remove", "keep")
ULLAGE_TIME_ZONE = environment.time_zone("ULLAGE_TIME_ZONE")
ULLAGE_MEMBER_DESTINATIONS = environment.destinations("ULLAGE_MEMBER_DESTINATIONS")
ULLAGE_PASSWORDS = environment.one_of("ULLAGE_PASSWORDS", "on", "off")
ULLAGE_SSO = environment.single_sign_on()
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
    SECURE_SSL_REDIRECT = True
    # Health checks and senders on the server's own machine do not come through the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^api/", r"^v1/", r"^metrics$"]
    # Browsers' preload lists ask for a year, so this commits no domain to one.
    SECURE_HSTS_SECONDS = 30 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# Cookies ignore ports, so Django's usual names would clash with other apps on localhost.
SESSION_COOKIE_NAME = "ullage_demo_session" if ULLAGE_DEMO else "ullage_session"
SESSION_ENGINE = "dashboard.session_store"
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
    "axes",
    "django_htmx",
    "sessions_app",
]
MIDDLEWARE = [
    "sessions_app.views.repeats.answer_repeats",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "sessions_app.views.access.SignInMiddleware",
    "sessions_app.auditing.note_who_acts",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
    "sessions_app.views.outages.OutageMiddleware",
]
if ULLAGE_REDIS_URL:
    # A repeated form may reach another process than the first did.
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": [ULLAGE_REDIS_URL],
            "KEY_PREFIX": "ullage",
            "OPTIONS": {
                "serializer": "django.core.signing.JSONSerializer",
                "socket_connect_timeout": 0.5,
                "socket_timeout": 0.5,
            },
        }
    }
ROOT_URLCONF = "dashboard.urls"
ASGI_APPLICATION = "dashboard.asgi.application"

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "sesame.backends.ModelBackend",
    "sessions_app.admin.permissions.StaffSetPrices",
]
if ULLAGE_PASSWORDS == "off":
    # This also signs out whoever came in by password.
    AUTHENTICATION_BACKENDS.remove("django.contrib.auth.backends.ModelBackend")
if ULLAGE_SSO:
    AUTHENTICATION_BACKENDS.append("sessions_app.sso.backend.SsoBackend")
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
# Behind a proxy every visitor has the proxy's address, so the address alone locks out nobody.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_ENABLE_ADMIN = ULLAGE_STAFF_SEES == "all"  # Its screens show times and addresses.
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_LOCKOUT_CALLABLE = "sessions_app.views.lockout.locked_out"
AXES_WHITELIST_CALLABLE = "sessions_app.accounts.is_link"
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
            "builtins": ["sessions_app.templatetags.ullage", "sessions_app.templatetags.quotas"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "sessions_app.views.access.viewer_context",
            ],
        },
    },
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [_ASSETS / "templates"],
        "OPTIONS": {"environment": "sessions_app.templatetags.jinja.environment"},
    },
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
