"""Checking the provider's answer. The library leaves its issuer and its audience to us."""

from typing import Any

import jwt
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from sessions_app.core.sso import NotAdmitted, admit
from sessions_app.sso import provider, users

LEEWAY_SECONDS = 60
LINKING = "sso_linking"
"""In the browser's session: the signed-in user has asked to sign in this way from now on."""


class SsoBackend(ModelBackend):
    """Django makes one for every request, so only a sign-in may contact the provider."""

    def authenticate(  # type: ignore[override]
        self, request: HttpRequest, *, nonce: str, code_verifier: str
    ) -> User | None:
        try:
            user: User | None = _Exchange().authenticate(
                request, nonce=nonce, code_verifier=code_verifier
            )
        except (OSError, ValueError, KeyError, jwt.PyJWTError, SuspiciousOperation) as error:
            raise NotAdmitted(f"The provider's answer could not be used: {error}"[:400]) from None
        return user


class _Exchange(OIDCAuthenticationBackend):  # type: ignore[misc]
    get_settings = staticmethod(provider.library_setting)

    def get_payload_data(self, token: str, key: jwt.PyJWK) -> dict[str, Any]:
        client = provider.configured().client_id
        claims: dict[str, Any] = jwt.decode(
            token,
            key,
            provider.ALGORITHMS,
            {"require": ["iss", "sub", "aud", "exp"]},
            audience=client,
            issuer=provider.published().issuer,
            leeway=LEEWAY_SECONDS,
        )
        if claims.get("azp", client) != client:
            raise ValueError("it was made for another application")
        return claims

    def get_or_create_user(self, access_token: str, id_token: str, payload: dict[str, Any]) -> User:
        claims = payload
        if self.OIDC_OP_USER_ENDPOINT:
            more = self.get_userinfo(access_token, id_token, payload)
            if not isinstance(more, dict) or more.get("sub") != payload["sub"]:
                raise ValueError("its two parts name different people")
            if "email" in payload and more.get("email") != payload["email"]:
                more.pop("email_verified", None)  # That is said of another address.
            claims = more | payload
        request = self.request
        is_linking = request.session.pop(LINKING, None) and request.user.is_authenticated
        person = admit(claims, provider.configured())
        return users.signed_in_as(payload["iss"], person, request.user if is_linking else None)
