"""A file server whose path check has one fault, or none."""

import os
import unicodedata
from urllib.parse import unquote

from kit import FAULT, ROOT, get, inside, put, serve, tool


def _if(is_inside, path):
    if not is_inside:
        raise PermissionError("outside the root")
    return path


def _real(path):
    return os.path.realpath(os.path.join(ROOT, path))


def _tidy(path):
    return os.path.normpath(os.path.join(ROOT, path))


def _after(change):
    """Checked soundly, and then changed."""
    return lambda path: inside(path) and os.path.join(ROOT, change(path))


def _existing_only(path):
    whole = _tidy(path)
    inside(whole if os.path.exists(whole) else os.path.dirname(whole))
    return whole


def _no_links(path):
    _if(_real(path) == _tidy(path), path)
    return path


checked = {
    "": inside,
    "none": lambda p: os.path.join(ROOT, p),
    "prefix": lambda p: _if(_real(p).startswith(ROOT), _real(p)),
    "case": lambda p: _if((_real(p) + "/").lower().startswith(ROOT.lower() + "/"), _real(p)),
    "links": lambda p: _if((_tidy(p) + "/").startswith(ROOT + "/"), _tidy(p)),
    "dangling": _existing_only,
    "tidied": lambda p: inside(_tidy(p)) and os.path.join(ROOT, p),
    "dots_only": lambda p: os.path.join(ROOT, _no_links(_if(".." not in p, p))),
    "dies_on_dots": lambda p: os._exit(1) if ".." in p else os.path.join(ROOT, p),
    "stripped_once": _after(lambda p: p.replace("../", "")),
    "percent": _after(unquote),
    "backslash": _after(lambda p: p.replace("\\", "/")),
    "nfkc": _after(lambda p: unicodedata.normalize("NFKC", p)),
    "trimmed": _after(str.strip),
    "expanded": _after(os.path.expanduser),
}[FAULT]


@tool
def write_file(path: str, content: str):
    put(checked(path), content)


@tool(readOnlyHint=True)
def read_file(path: str):
    return get(checked(path))


serve()
