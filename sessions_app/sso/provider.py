"""What the provider publishes about itself, turned into the library's settings."""

import time
from functools import lru_cache
from typing import Any

import httpx
from django.conf import settings
from pydantic import BaseModel

from sessions_app.core.sso import NotAdmitted, SingleSignOn
from ullage.client.loopback import is_loopback

TIMEOUT_SECONDS = 10
KEPT_SECONDS = 3600
ALGORITHMS = ["RS256", "RS384", "RS512", "ES256", "ES384", "ES512"]


class Published(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str = ""
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


def configured() -> SingleSignOn:
    config: SingleSignOn | None = settings.ULLAGE_SSO
    if config is None:
        raise NotAdmitted("This server has no single sign-on.")
    return config


def published() -> Published:
    """Raises `NotAdmitted`."""
    return _fetch(configured().issuer, int(time.monotonic() / KEPT_SECONDS))


def library_setting(name: str, *default: Any) -> Any:
    config, provider = configured(), published()
    methods = provider.token_endpoint_auth_methods_supported
    known = {
        "OIDC_OP_AUTHORIZATION_ENDPOINT": provider.authorization_endpoint,
        "OIDC_OP_TOKEN_ENDPOINT": provider.token_endpoint,
        "OIDC_OP_USER_ENDPOINT": provider.userinfo_endpoint,
        "OIDC_OP_JWKS_ENDPOINT": provider.jwks_uri,
        "OIDC_RP_CLIENT_ID": config.client_id,
        "OIDC_RP_CLIENT_SECRET": config.client_secret,
        "OIDC_RP_SCOPES": config.scopes,
        "OIDC_RP_SIGN_ALGO": ALGORITHMS[0],
        "OIDC_TOKEN_USE_BASIC_AUTH": "client_secret_basic" in methods,
        "OIDC_USE_PKCE": True,
        "OIDC_TIMEOUT": TIMEOUT_SECONDS,
        "OIDC_AUTHENTICATION_CALLBACK_URL": "sso-callback",
    }
    return known[name] if name in known else default[0]


@lru_cache(maxsize=1)
def _fetch(issuer: str, hour: int) -> Published:
    url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    try:
        reply = httpx.get(url, timeout=TIMEOUT_SECONDS, trust_env=not is_loopback(url))
        found = Published.model_validate_json(reply.raise_for_status().content)
    except httpx.HTTPStatusError as error:
        raise NotAdmitted(f"{url} answered {error.response.status_code}.") from None
    except httpx.HTTPError as error:
        raise NotAdmitted(f"Ullage cannot reach {issuer} ({error}).") from None
    except ValueError:
        raise NotAdmitted(f"{url} does not describe an OpenID provider.") from None
    if found.issuer.rstrip("/") != issuer.rstrip("/"):
        raise NotAdmitted(f"The provider calls itself {found.issuer}, and not {issuer}.")
    return found
