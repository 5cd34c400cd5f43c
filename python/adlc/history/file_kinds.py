"""How much of a file may be shown, going by its name."""

import json
import re
from enum import Enum, auto

from adlc.guard.defaults import is_env_file
from adlc.model.home import CREDENTIALS
from adlc.model.place import Place
from adlc.sandbox.decoys import CODE, OF_LISTS, OF_PACKAGES, holds_credentials, is_key_file

_OF_KEYS = re.compile(r".*/(\.(ssh|gnupg)/.+|\.(pgpass|netrc|htpasswd)|\.kube/config)", re.S)
_OTHER_CODE = re.compile(r".*\.(kts?|swift|cs|[ch]pp|cc|scala|dart|exs?|lua|pl|vue|svelte|s?css)")
_TEMPLATE = re.compile(r".*\.(example|sample|template|dist|defaults)")
# The guard's own breaches lie in these, so their diffs are what the reader came for.
_OF_SERVERS = re.compile(r"(?i)((.*[._-])?mcp([._-].*)?|adlc)\.\w+")


class FileKind(Enum):
    KEY = auto()  # Nothing of it.
    VARIABLES = auto()  # Only the names that it sets.
    LOGINS = auto()  # All but what is named as a credential, or merely looks random.
    SETTINGS = auto()  # All but what is named as a credential, or looks issued.
    SHELL = auto()  # The same, where the value of a variable ends at a space.
    CODE = auto()  # The same, where only a literal can be one.

    @property
    def is_secret(self) -> bool:
        return self in (FileKind.KEY, FileKind.VARIABLES)


def kind_of(path: str) -> FileKind:
    whole, name = f"/{path}", path.rpartition("/")[2]
    if is_env_file(name):
        return FileKind.VARIABLES
    if Place(path).is_git:
        return FileKind.LOGINS if name.startswith("config") else FileKind.SETTINGS
    is_of_home = any(whole.endswith(f"/{it}") for it in CREDENTIALS if it != ".npmrc")
    if is_of_home or _OF_KEYS.fullmatch(whole) or OF_LISTS.fullmatch(name):
        return FileKind.KEY
    if _TEMPLATE.fullmatch(name):
        return FileKind.LOGINS
    if _OTHER_CODE.fullmatch(name) or OF_PACKAGES.fullmatch(name):
        return FileKind.CODE
    if is_key_file(whole):
        return FileKind.KEY
    if holds_credentials(whole):
        return FileKind.LOGINS if _OF_SERVERS.fullmatch(name) else FileKind.VARIABLES
    if name.endswith(".sh"):
        return FileKind.SHELL
    is_code = CODE.fullmatch(name) and not name.endswith(".md")
    return FileKind.CODE if is_code else FileKind.SETTINGS


def text_of(data: bytes) -> str | None:
    """None if it is binary."""
    encoding = json.detect_encoding(data) if data[:1] in (b"\xef", b"\xfe", b"\xff") else "utf-8"
    text = data.decode(encoding, "backslashreplace")
    return None if "\0" in text else text
