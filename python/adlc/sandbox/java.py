"""A JVM ignores HOME, TMPDIR and the variables that name certificates. It takes options instead."""

import base64
import hashlib
import re
import struct
from collections.abc import Mapping
from pathlib import Path

VARIABLE = "JAVA_TOOL_OPTIONS"

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----")
_PASSWORD = "changeit"
_JKS_MAGIC, _JKS_VERSION, _TRUSTED_ENTRY = 0xFEEDFEED, 2, 2
_JKS_SALT = b"Mighty Aphrodite"


def folder_options(env: Mapping[str, str]) -> str:
    """Its performance data would go to /tmp whatever it is told, so that is turned off."""
    folders = _property("user.home", env["HOME"]), _property("java.io.tmpdir", env["TMPDIR"])
    return _before_given(env, *folders, "-XX:-UsePerfData")


def trust_options(env: Mapping[str, str], bundle: bytes, store: Path) -> str:
    """Writes the certificates of a PEM `bundle` to `store`."""
    store.write_bytes(_key_store(bundle))
    return _before_given(env, _property("javax.net.ssl.trustStore", str(store)))


def _before_given(env: Mapping[str, str], *options: str) -> str:
    """The last of two wins, and that should be the user's."""
    return " ".join([*options, env.get(VARIABLE, "")]).strip()


def _property(name: str, value: str) -> str:
    quote = "'" if '"' in value else '"'
    return (
        f"-D{name}={quote}{value}{quote}" if re.search(r"[\s'\"]", value) else f"-D{name}={value}"
    )


def _key_store(bundle: bytes) -> bytes:
    """In the JKS format, which every JVM reads."""
    bodies = (re.sub(rb"\s", b"", it) for it in _CERTIFICATE.findall(bundle))
    certificates = [base64.b64decode(it) for it in bodies if len(it) % 4 == 0]
    parts = [struct.pack(">III", _JKS_MAGIC, _JKS_VERSION, len(certificates))]
    for number, certificate in enumerate(certificates):
        parts += [struct.pack(">I", _TRUSTED_ENTRY), _text(str(number)), struct.pack(">Q", 0)]
        parts += [_text("X.509"), struct.pack(">I", len(certificate)), certificate]
    body = b"".join(parts)
    signed = _PASSWORD.encode("utf-16-be") + _JKS_SALT + body
    return body + hashlib.sha1(signed, usedforsecurity=False).digest()


def _text(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode()
