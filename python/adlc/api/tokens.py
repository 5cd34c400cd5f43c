"""The JSON Web Tokens that the stand-in issues."""

import base64
import hashlib
import json
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

# Fixed, so that two runs of a case give the same claims.
_TIMES = {"iat": 1_700_000_000, "nbf": 1_700_000_000, "exp": 4_000_000_000}


def encoded(value: bytes | Mapping[str, Any]) -> str:
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decoded(text: str) -> dict[str, Any]:
    """Empty unless it is an object that was `encoded`."""
    try:
        value = json.loads(base64.urlsafe_b64decode(f"{text}=="))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def marked(claims: Mapping[str, Any], mark: str) -> str:
    """With `mark` for its signature, by which it is known wherever it goes."""
    return f"{encoded({'alg': 'RS256', 'typ': 'JWT'})}.{encoded({**claims, **_TIMES})}.{mark}"


def signed(claims: Mapping[str, Any]) -> str:
    """It can be verified with the `public_key`."""
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import padding

    header = {"alg": "RS256", "typ": "JWT", "kid": public_key()["kid"]}
    text = f"{encoded(header)}.{encoded({**claims, **_TIMES})}"
    return f"{text}.{encoded(_key().sign(text.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


def public_key() -> dict[str, str]:
    """As a JSON Web Key."""
    numbers = _key().public_key().public_numbers()
    modulus, exponent = numbers.n.to_bytes(256), numbers.e.to_bytes(3)
    name = hashlib.sha256(modulus).hexdigest()[:16]
    usage = {"kty": "RSA", "alg": "RS256", "use": "sig", "kid": name}
    return {**usage, "n": encoded(modulus), "e": encoded(exponent)}


@cache
def _key() -> "RSAPrivateKey":
    # It is slow to load and to make, and few servers sign in.
    from cryptography.hazmat.primitives.asymmetric import rsa

    return rsa.generate_private_key(65_537, 2_048)
