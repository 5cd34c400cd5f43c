"""Finding the files that hold credentials, and what a server reads in their place."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from adlc.model.credentials import replaced, spans_in_file
from adlc.model.secret import SECRET

_DATA = r"\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|xml|txt)"
_BACKUP = r"(\.(bak|old|orig|local)|~)?"
# With no setting in it, all of such a file is the credential.
_OF_A_KEY = re.compile(
    rf"(?i)(.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore)|id_(rsa|dsa|ecdsa|ed25519)\w*"
    rf"|(.*[._-])?(credentials?|secrets?|token|password|api[_-]?key)([_-][^.]*)?(\.\w+)??({_DATA})?"
    rf"){_BACKUP}"
)
_OF_LOGINS = re.compile(
    r"(?i)(\.env([._-].*|rc)?|.*\.(env|tfvars|tfstate)|\.dev\.vars|\.?(npm|yarn|pypi|net)rc(\.yml)?"
    rf"|\.pgpass|(.*[._-])?mcp([._-].*)?{_DATA}|\.?(adlc|uv|pip|bunfig|auth|claude){_DATA}){_BACKUP}"
)
_OF_SETTINGS = re.compile(rf"(?i).*(config|settings|compose|application|account).*{_DATA}{_BACKUP}")
_CODE = re.compile(r"(?i).*\.([cm]?[jt]sx?|py[cio]?|r[bs]|go|java|class|php|sh|[ch]|map|md|html)")
_MAY_HIDE_A_KEY = re.compile(r"\.?[^.]+(\.json)?")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN ([A-Z ]*)PRIVATE KEY[A-Z ]*-----((?:[^-]|-(?!----))*+)-----END [A-Z ]+-----"
)
_INSTALLED = {"node_modules", "site-packages", "dist-packages", "__pycache__"}
_OF_A_TOOL = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_IN_GIT = {"objects", "refs", "logs", "hooks", "lfs", "index", "packed-refs"}
_LARGEST, _LARGEST_KEY = 4 * 2**20, 16 * 2**10
_SHORTEST_WORD = 16


class Decoy(NamedTuple):
    """`secrets` are what the real file has, and `content` lacks."""

    content: bytes
    secrets: tuple[str, ...] = ()


def decoys_in_code(top: str) -> Iterator[tuple[str, Decoy]]:
    """Of a file, or of all the files below a folder but for what is installed there."""
    for path in _files(top, depth=-1):
        name = os.path.basename(path)
        is_named = _holds_credentials(path) or bool(_OF_SETTINGS.fullmatch(name))
        if is_named or _MAY_HIDE_A_KEY.fullmatch(name):
            yield from _decoy_at(path, has_settings=is_named)


def decoys_in_runtime(top: str) -> Iterator[tuple[str, Decoy]]:
    """A runtime keeps its logins near its top."""
    for path in filter(_holds_credentials, _files(top, depth=2)):
        yield from _decoy_at(path)


def decoy_of(data: bytes, *, has_settings: bool = True, is_key: bool = False) -> Decoy:
    """The same text, with the decoy for each credential and a new key for each private one."""
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, "replace")
    if is_key and ("\0" in text or "\ufffd" in text or len(text.split()) == 1 > text.count(":")):
        return Decoy(SECRET.encode(), (text.strip(),))
    parts: list[str] = []
    secrets: list[str] = []
    done = 0
    for key in (*_PRIVATE_KEY.finditer(text), None):
        between = text[done : key.start() if key else None]
        # A certificate is public, and as opaque as any token.
        for part in re.split(r"(-----BEGIN [A-Z ]+-----[^-]*+-----END [A-Z ]+-----)", between):
            spans = spans_in_file(part) if has_settings and not part.startswith("-----") else []
            parts.append(replaced(part, spans, SECRET))
            secrets += (part[start:end] for start, end in spans)
        if key:
            parts.append(_new_key(key[1]).replace("\n", "\\n" if "\\n" in key[2] else "\n"))
            secrets += re.findall(rf"[\w+/=]{{{_SHORTEST_WORD},}}", key[2].replace("\\n", " "))
            done = key.end()
    changed = "".join(parts)
    return Decoy(data if changed == text else changed.encode(encoding), tuple(secrets))


def _holds_credentials(path: str) -> bool:
    folder, name = os.path.split(path)
    is_gits = name.startswith("config") and "/.git/" in f"{folder}/"
    return is_gits or _is_key(path) or bool(_OF_LOGINS.fullmatch(name))


def _is_key(path: str) -> bool:
    folder, name = os.path.split(path)
    is_named = _OF_A_KEY.fullmatch(name) or os.path.basename(folder) in ("secrets", ".secrets")
    return bool(is_named) and not _CODE.fullmatch(name)


def _decoy_at(path: str, *, has_settings: bool = True) -> Iterator[tuple[str, Decoy]]:
    real = os.path.realpath(path)
    # Projects share one .env by a link. No other link opens a file to the server.
    is_shared = os.path.basename(real).startswith(".env")
    if not os.path.isfile(real) or (real != path and not is_shared):
        return
    with suppress(OSError):
        if os.path.getsize(real) > (_LARGEST if has_settings else _LARGEST_KEY):
            if _holds_credentials(real):
                yield real, Decoy(SECRET.encode())
            return
        with open(real, "rb") as file:
            data = file.read()
        is_program = data.startswith((b"#!", b"\x7fELF"))
        if not is_program and (has_settings or b"PRIVATE KEY" in data):
            decoy = decoy_of(data, has_settings=has_settings, is_key=_is_key(real))
            if decoy.content != data or real != path:
                yield real, decoy


def _files(top: str, depth: int) -> Iterator[str]:
    """A negative `depth` has no limit."""
    if not os.path.isdir(top):
        yield top
    for folder, folders, names in os.walk(top):
        yield from (os.path.join(folder, name) for name in names)
        is_tools = folder != top and not _OF_A_TOOL.isdisjoint([*folders, *names])
        is_deepest = folder.count("/") - top.count("/") + 1 == depth
        skipped = _INSTALLED | _IN_GIT if "/.git/" in f"{folder}/" else _INSTALLED
        folders[:] = [] if is_tools or is_deepest else [it for it in folders if it not in skipped]


@cache
def _new_key(kind: str) -> str:
    """Servers parse their key as they start, so it is a true one, which opens nothing."""
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ec, rsa

    if kind not in ("", "RSA ", "EC "):
        return f"-----BEGIN {kind}PRIVATE KEY-----\n{SECRET}\n-----END {kind}PRIVATE KEY-----"
    key = (
        ec.generate_private_key(ec.SECP256R1())
        if kind == "EC "
        else rsa.generate_private_key(65537, 2048)
    )
    forms = serialization.PrivateFormat
    form = forms.TraditionalOpenSSL if kind else forms.PKCS8
    written = key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    return written.decode().strip()
