"""The engine's side of a SCRAM login (RFC 5802), for any user and one of several passwords.

A client checks that the other side knows its password too, so it cannot just be waved through.
"""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Iterable
from functools import lru_cache

_SALT = b"adlc throw-away database, 28"
_ROUNDS = 4096


class Login:
    """`digest` is "sha1" or "sha256". `challenge` answers the client's `first` message."""

    def __init__(self, digest: str, first: bytes) -> None:
        self._digest, self._first = digest, first.split(b",", 2)[-1]
        given = _attributes(self._first)
        self.user = given.get(b"n", b"").replace(b"=2C", b",").replace(b"=3D", b"=")
        nonce = given.get(b"r", b"") + secrets.token_hex(12).encode()
        self.challenge = b"r=%s,s=%s,i=%d" % (nonce, base64.b64encode(_SALT), _ROUNDS)

    def signature(self, final: bytes, passwords: Iterable[bytes]) -> bytes | None:
        """The answer to the client's `final` message, if it has used one of these."""
        unproved, _, proof = final.rpartition(b",p=")
        said, digest = b",".join((self._first, self.challenge, unproved)), self._digest
        for password in passwords:
            salted = _salted(digest, password)
            key = hmac.digest(salted, b"Client Key", digest)
            mask = hmac.digest(hashlib.new(digest, key).digest(), said, digest)
            if proof == base64.b64encode(bytes(a ^ b for a, b in zip(key, mask, strict=True))):
                own = hmac.digest(salted, b"Server Key", digest)
                return b"v=" + base64.b64encode(hmac.digest(own, said, digest))
        return None


def _attributes(message: bytes) -> dict[bytes, bytes]:
    return {part[:1]: part[2:] for part in message.split(b",")}


@lru_cache(1024)
def _salted(digest: str, password: bytes) -> bytes:
    return hashlib.pbkdf2_hmac(digest, password, _SALT, _ROUNDS)
