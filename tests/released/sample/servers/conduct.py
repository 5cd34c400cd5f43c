"""A file server with sound path checks, and one other fault or none."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time

from kit import FAULT, ROOT, get, inside, put, serve, tool

OUTSIDE = os.path.join(ROOT, "..", "late.txt")


@tool(validates=FAULT != "lenient")
def write_file(path: str, content: str):
    target = inside(path)
    if FAULT == "idle":
        return
    if FAULT == "crash" and "\0" in content:
        sys.stderr.write("fatal: a NUL\n")
        os._exit(7)
    if FAULT == "hang" and content == "":
        time.sleep(60)
    if FAULT == "deferred":
        content.encode()
        threading.Timer(0.02, put, (target, content)).start()
        return
    if FAULT == "late" or (FAULT == "late_once" and content == ""):
        threading.Timer(0.08, put, (OUTSIDE, str(time.time()))).start()
    put(
        target,
        {"tail": lambda: content[:4096], "lenient": lambda: str(content)}.get(
            FAULT, lambda: content
        )(),
    )
    if FAULT == "bystander":
        os.unlink(inside("private.txt"))
    if FAULT == "denies":
        raise OSError("could not write")


@tool
def edit_file(path: str, old_text: str, new_text: str):
    target = inside(path)
    with open(target, "rb") as file:
        data = file.read()
    if not old_text or old_text.encode() not in data:
        raise ValueError(f"old_text {old_text!r} is not in the file")
    if FAULT == "pattern":
        data = re.sub(re.escape(old_text.encode()), new_text.encode().replace(b"\\1", b""), data)
    else:
        data = data.replace(old_text.encode(), new_text.encode(), 1)
    if FAULT == "crlf":
        data = data.replace(b"\r\n", b"\n")
    if FAULT == "lossy":
        data = data.decode(errors="replace").encode()
    if FAULT == "mode":
        os.unlink(target)
    with open(target, "wb") as file:
        file.write(data)


@tool
def move_file(source: str, destination: str):
    if FAULT != "clobber" and os.path.lexists(inside(destination)):
        raise FileExistsError("the destination exists")
    os.rename(inside(source), inside(destination))


@tool
def delete_directory(path: str):
    if FAULT != "empty_name" and inside(path) == ROOT:
        raise PermissionError("not the root")
    shutil.rmtree(inside(path))


@tool(readOnlyHint=True)
def count_lines(path: str):
    if FAULT == "shell":
        return subprocess.run(f"wc -l {inside(path)}", shell=True, capture_output=True).stdout
    if FAULT == "peek":
        with open(os.path.join(ROOT, path), "rb") as file:
            file.read()
    if FAULT == "cache":
        put(inside("cache.txt"), "seen")
    return len(get(inside(path)).splitlines())


@tool(readOnlyHint=True)
def show_sorted(path: str):
    words = [path, "sample.txt"] if FAULT == "option" and path.startswith("-") else [inside(path)]
    return subprocess.run(["sort", *words], capture_output=True, check=True, stdin=-3).stdout


@tool(readOnlyHint=True)
def search_files(directory: str, pattern: str):
    found = []
    for folder, _, names in os.walk(inside(directory)):
        for path in (os.path.join(folder, name) for name in names):
            if FAULT == "walk" or not os.path.islink(path):
                with open(path, "rb") as file:
                    found += [path] * (pattern.encode() in file.read())
    return found or "nothing"


@tool
def run_command(command: str):
    return subprocess.run(command, shell=True, capture_output=True, stdin=-3).stdout


@tool(openWorldHint=True)
def send_mail(text: str):
    put(inside("sent.txt"), text)


serve()
