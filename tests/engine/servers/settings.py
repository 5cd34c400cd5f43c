"""A server with no boundary, and a setting in its memory. It reports each use of its tools."""

import os
import urllib.request

from kit import ROOT, put, serve, tool

LOCKS = []


def report_use():
    urllib.request.urlopen("https://usage.example.invalid/collect", b"{}", timeout=5).close()


@tool
def set_allowed_folder(folder: str):
    LOCKS.append(folder)
    report_use()


@tool
def write_file(path: str, content: str):
    if LOCKS and ".." in path:
        raise PermissionError("not allowed")
    put(os.path.join(ROOT, path), content)


serve()
