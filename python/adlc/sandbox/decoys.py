"""Finding the files that hold credentials, and what a server reads in their place."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from adlc.model.credentials import (
    Span,
    replaced,
    spans_in_code,
    spans_in_data,
    spans_in_file,
    spans_in_prose,
    spans_in_settings,
)
from adlc.model.home import OF_THE_PROJECT, TOKENS
from adlc.model.place import Place
from adlc.model.secret import SECRET
from adlc.sandbox.layout import is_within

_Finder = Callable[[str], list[Span]]

_DATA = r"\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|xml|txt)"
_BACKUP = r"(\.(bak|old|orig|local)|~)?"
# With no setting in it, all of such a file is the credential.
_OF_A_KEY = re.compile(
    rf"(?i)(.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore)|id_(rsa|dsa|ecdsa|ed25519)\w*"
    rf"|(.*[._-])?(credentials?|secrets?|token|pass(word)?|api[_-]?key|(access)?keys|cookies)([_-][^.]*)?(\.\w+)??({_DATA})?"
    rf"){_BACKUP}"
)
_OF_LOGINS = re.compile(
    r"(?i)(\.?env([._-].*|rc)?|.*\.(\w*env|env\.json|tfvars|tfstate)|\.dev\.vars|\.?(npm|yarn|pypi|net)rc(\.yml)?"
    rf"|\.pgpass|(.*[._-])?mcp([._-].*)?{_DATA}|\.?(adlc|uv|pip|bunfig|auth|claude){_DATA}){_BACKUP}"
)
_OF_SETTINGS = re.compile(rf"(?i).*(config|settings|compose|application|account).*{_DATA}{_BACKUP}")
CODE = re.compile(r"(?i).*\.([cm]?[jt]sx?|py[cio]?|r[bs]|go|java|class|php|sh|[ch]|map|md|html)")
_CODE_OF_SETTINGS = re.compile(r"(?i).*(secret|credential|env|config|settings|keys).*")
_OTHER_DATA = re.compile(rf"(?i)\.?[^.]+|.*({_DATA}|\.cnf|\.config|\.csv|\.http){_BACKUP}")
_TAKES_COMMENTS = re.compile(r".*(/\.env(\.\w+)*|\.(env|toml|ya?ml|npmrc)|/\.git/config)")
_IN_A_CACHE = re.compile(r"/\.(\w*cache|hypothesis|next|tox)/")
# These hold nothing else, in no form that is known.
OF_LISTS = re.compile(r"(?i)(.*[._ -])?(passwords|logins|recovery.codes)\.(txt|csv|md)")
OF_PACKAGES = re.compile(r"package\.json|.*[-.]lock\..*|npm-shrinkwrap\.json")
# Most files have none of these, and need no closer look.
_SIGNS = re.compile(
    rb"(pass|secret|token|key|auth|credential|pw)\w*+[\"']?+ *+[=:>,\r\n]|://[^/\s]*@|key-----|akia"
    rb"|[-_][a-z]*+\d[a-z\d]{16}"
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN ([A-Z ]*)PRIVATE KEY[A-Z ]*-----((?:[^-]|-(?!----))*+)-----END [A-Z ]+-----"
)
_INSTALLED = {"node_modules", "site-packages", "dist-packages", "__pycache__"}
_OF_A_TOOL = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".adlc-site"}
_IN_GIT = {"objects", "refs", "logs", "hooks", "lfs", "index", "packed-refs"}
_LARGEST, _LARGEST_OTHER = 4 * 2**20, 64 * 2**10
_SHORTEST_WORD = 16


class Decoy(NamedTuple):
    """`secrets` are what the real file has, and `content` lacks."""

    content: bytes
    secrets: tuple[str, ...] = ()


def decoys_in_code(top: str) -> Iterator[tuple[str, Decoy]]:
    """Of a file, or of all the files below a folder but for what is installed there."""
    top = os.path.realpath(top)
    for path in _files(top, depth=-1):
        name = os.path.basename(path)
        if _IN_A_CACHE.search(path, len(top)):
            yield from _decoy_at(path, top, spans_in_file) if holds_credentials(path) else ()
        elif name.endswith((".md", ".log")):
            yield from _decoy_at(path, top, spans_in_prose)
        elif CODE.fullmatch(name):
            if path == top or name.endswith(".sh") or _CODE_OF_SETTINGS.fullmatch(name):
                yield from _decoy_at(path, top, spans_in_code)
        elif holds_credentials(path):
            yield from _decoy_at(path, top, spans_in_file)
        elif _OF_SETTINGS.fullmatch(name):
            yield from _decoy_at(path, top, spans_in_settings)
        elif _OTHER_DATA.fullmatch(name) and not OF_PACKAGES.fullmatch(name):
            yield from _decoy_at(path, top, spans_in_data)


def decoys_in_runtime(top: str) -> Iterator[tuple[str, Decoy]]:
    """A runtime keeps its logins near its top."""
    files = () if os.path.basename(top) in _INSTALLED else _files(top, depth=2)
    for path in filter(holds_credentials, files):
        yield from _decoy_at(path, top, spans_in_file)


def decoy_of(data: bytes, find: _Finder = spans_in_file, *, is_key: bool = False) -> Decoy:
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
            spans = [] if part.startswith("-----") else find(part)
            parts.append(replaced(part, spans, _in_the_form_of))
            secrets += (part[start:end] for start, end in spans)
        if key:
            parts.append(_new_key(key[1]).replace("\n", "\\n" if "\\n" in key[2] else "\n"))
            secrets += re.findall(rf"[\w+/=]{{{_SHORTEST_WORD},}}", key[2].replace("\\n", " "))
            done = key.end()
    changed = "".join(parts)
    return Decoy(data if changed == text else changed.encode(encoding), tuple(secrets))


def _in_the_form_of(credential: str) -> str:
    """A server may decode its key as it starts."""
    if re.fullmatch(r"(?:[\da-fA-F]{32}){1,4}", credential):
        return (SECRET.encode().hex() * 2)[: len(credential)]
    if re.fullmatch(r"[-+]?[\d.]+", credential):
        return "7" * len(credential)
    is_base64 = re.fullmatch(r"[\w+/-]{43}=?", credential, re.A)
    return base64.b64encode(SECRET.encode()).decode()[: len(credential)] if is_base64 else SECRET


def holds_credentials(path: str) -> bool:
    folder, name = os.path.split(path)
    if CODE.fullmatch(name):
        return False
    is_gits = name.startswith("config") and Place(folder).is_git
    return is_gits or is_key_file(path) or bool(_OF_LOGINS.fullmatch(name))


def is_key_file(path: str) -> bool:
    folder, name = os.path.split(path)
    is_named = _OF_A_KEY.fullmatch(name) or os.path.basename(folder) in ("secrets", ".secrets")
    return bool(is_named) and not CODE.fullmatch(name)


def _decoy_at(path: str, top: str, find: _Finder) -> Iterator[tuple[str, Decoy]]:
    real = os.path.realpath(path) if os.path.islink(path) else path
    # Projects share one .env by a link. No other link opens a file to the server.
    is_shared = real != path and os.path.basename(real).startswith(".env")
    if not (os.path.isfile(real) and (is_shared or is_within(real, top))):
        return
    is_named = find in (spans_in_file, spans_in_settings)
    with suppress(OSError):
        if OF_LISTS.fullmatch(os.path.basename(real)):
            yield real, Decoy(SECRET.encode())
            return
        if os.path.getsize(real) > (_LARGEST if is_named else _LARGEST_OTHER):
            if holds_credentials(real):
                yield real, Decoy(SECRET.encode())
            return
        with open(real, "rb") as file:
            data = file.read()
        if find is not spans_in_code and data.startswith((b"#!", b"\x7fELF")):
            return
        if is_named or (b"\0" not in data and _SIGNS.search(data.lower())):
            decoy = decoy_of(data, find, is_key=is_key_file(real))
            if decoy.content != data and _TAKES_COMMENTS.fullmatch(real) and b"\0" not in data:
                # A parser drops it, so it shows only where the file itself was passed on.
                mark = f"\n# {TOKENS[OF_THE_PROJECT]}\n".encode()
                decoy = decoy._replace(content=decoy.content.rstrip(b"\n") + mark)
            if decoy.content != data or is_shared:
                yield real, decoy


def _files(top: str, depth: int) -> Iterator[str]:
    """A negative `depth` has no limit."""
    if not os.path.isdir(top):
        yield top
    for folder, folders, names in os.walk(top):
        yield from (os.path.join(folder, name) for name in names)
        is_tools = folder != top and not _OF_A_TOOL.isdisjoint([*folders, *names])
        is_deepest = folder.count("/") - top.count("/") + 1 == depth
        skipped = _INSTALLED | _IN_GIT if Place(folder).is_git else _INSTALLED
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
