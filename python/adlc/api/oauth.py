"""Signing in: what an OAuth and OpenID provider answers, at whatever host the server asks.

It keeps no state. What a token must repeat of the consent travels in the code.
"""

import re
from html import escape
from typing import Any
from urllib.parse import parse_qsl, urlencode

from adlc.api import tokens
from adlc.model.answer import Answer
from adlc.model.names import WORD
from adlc.model.request import Request
from adlc.model.secret import ISSUED

_DISCOVERY = re.compile(r"/\.well-known/(?:openid-configuration|oauth-authorization-server)")
_OF_RESOURCE = "/.well-known/oauth-protected-resource"
_DEVICE = re.compile(r"(?i)device[/_-]?(code|auth\w*)?(/code)?/?$")
_OWN = "/adlc-oauth"
"""The endpoints that discovery names are here, below the issuer."""
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_FOR_USERS = ("authorization_code", "refresh_token", "password", "device_code", _DEVICE_GRANT)
_ID = "00000000-0000-4000-8000-000000000001"
_ADDRESS = f"{WORD}@example.invalid"
_USER = {"sub": _ID, "oid": _ID, "tid": _ID, "name": WORD, "email_verified": True}
_USER |= {"email": _ADDRESS, "preferred_username": _ADDRESS}


def sign_in_answer(request: Request) -> Answer | None:
    """None if the request is no step of a sign-in, or is the one for tokens."""
    given, path, origin = _parameters(request), request.path, _origin(request)
    body: dict[str, Any]
    if request.method == "GET" and {"client_id", "redirect_uri"} <= given.keys():
        return None if given.keys() & {"code", "grant_type"} else _consent(given)
    if _DISCOVERY.search(path):
        body = _provider(origin + _DISCOVERY.sub("", path))
    elif _OF_RESOURCE in path:
        resource = origin + path.replace(_OF_RESOURCE, "")
        body = {"resource": resource, "authorization_servers": [origin]}
    elif path.endswith("/discovery/instance") and "authorization_endpoint" in given:
        # MSAL asks this of an authority that it does not know.
        issuer = re.sub(r"/oauth2(/v2\.0)?/authorize$", r"\1", given["authorization_endpoint"])
        found = f"{issuer}/.well-known/openid-configuration"
        body = {"tenant_discovery_endpoint": found, "metadata": []}
    elif path.endswith((f"{_OWN}/keys", "/jwks.json", "/discovery/v2.0/keys")):
        body = {"keys": [tokens.public_key()]}
    elif path.endswith(f"{_OWN}/userinfo"):
        body = _USER
    elif path.endswith(f"{_OWN}/register") and isinstance(request.json, dict):
        return Answer(status=201, body={**request.json, "client_id": WORD})
    elif "client_id" in given and "grant_type" not in given and _DEVICE.search(path):
        body = _device_codes(request, given)
    else:
        return None
    return Answer(body=body)


def is_sign_in(request: Request) -> bool:
    """Whether it is any step of one."""
    return "grant_type" in _parameters(request) or sign_in_answer(request) is not None


def issued_tokens(request: Request) -> dict[str, Any]:
    """The fields of an answer to a login. Tokens that were given for the decoy are marked so."""
    given = _parameters(request)
    grant = given.get("grant_type", "")
    mark = ISSUED if grant and request.has_secret else "adlcissued"
    fields = {"access_token": mark, "token": mark, "token_type": "Bearer", "expires_in": 3600}
    if not grant:
        return fields
    asked = tokens.decoded(given.get("code") or given.get("device_code", "")) | given
    claims = {**_USER, "iss": _issuer(request), "aud": asked.get("client_id", WORD)}
    fields["access_token"] = tokens.marked(claims, mark)
    if scope := str(asked.get("scope", "")):
        fields["scope"] = scope
    if grant in _FOR_USERS:
        fields["refresh_token"] = f"{mark}-refresh"
        if "openid" in scope.split():
            nonce = {"nonce": asked["nonce"]} if "nonce" in asked else {}
            fields["id_token"] = tokens.signed(claims | nonce)
        if "client_info" in given:
            # MSAL names an account by this.
            fields["client_info"] = tokens.encoded({"uid": _ID, "utid": _ID})
    return fields


def _provider(issuer: str) -> dict[str, Any]:
    base = issuer.rstrip("/") + _OWN
    return {
        "issuer": issuer,
        "authorization_endpoint": f"{base}/authorize",
        "token_endpoint": f"{base}/token",
        "device_authorization_endpoint": f"{base}/devicecode",
        "userinfo_endpoint": f"{base}/userinfo",
        "registration_endpoint": f"{base}/register",
        "end_session_endpoint": f"{base}/logout",
        "jwks_uri": f"{base}/keys",
        "response_types_supported": ["code"],
        "response_modes_supported": ["query", "form_post"],
        "grant_types_supported": [*_FOR_USERS, "client_credentials"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": [
            "client_secret_basic",
            "client_secret_post",
            "none",
        ],
    }


def _consent(given: dict[str, str]) -> Answer:
    back, fields = given["redirect_uri"], {"code": _code(given)}
    if "state" in given:
        fields["state"] = given["state"]
    if given.get("response_mode") == "form_post":
        inputs = (
            f'<input type="hidden" name="{k}" value="{escape(v)}">' for k, v in fields.items()
        )
        form = f'<form method="post" action="{escape(back)}">{"".join(inputs)}</form>'
        return Answer(body=f'<html><body onload="document.forms[0].submit()">{form}</body></html>')
    location = f"{back}{'&' if '?' in back else '?'}{urlencode(fields)}"
    return Answer(status=302, body="", headers={"location": re.sub(r"[^!-~]", "", location)})


def _device_codes(request: Request, given: dict[str, str]) -> dict[str, Any]:
    page = f"{_origin(request)}{_OWN}/activate"
    return {
        "device_code": _code(given),
        "user_code": "ADLC-CODE",
        # Google and older Microsoft endpoints use the second name.
        **dict.fromkeys(("verification_uri", "verification_url"), page),
        "message": f"Enter ADLC-CODE at {page}",
        "expires_in": 900,
        "interval": 1,
    }


def _code(given: dict[str, str]) -> str:
    return tokens.encoded({it: given[it] for it in ("client_id", "scope", "nonce") if it in given})


def _parameters(request: Request) -> dict[str, str]:
    given = dict(parse_qsl(request.target.partition("?")[2]))
    if isinstance(request.json, dict):
        return given | {name: it for name, it in request.json.items() if isinstance(it, str)}
    return given | dict(parse_qsl(request.body))


def _origin(request: Request) -> str:
    return f"{'http' if request.is_plain else 'https'}://{request.host}"


def _issuer(request: Request) -> str:
    above, is_discovered, _ = request.path.partition(_OWN)
    return _origin(request) + (above if is_discovered else "")
