"""Tools that drive Chromium over its pipe. The fault `escape` saves a page under any path."""

import fcntl
import json
import os
import shutil
import subprocess
from itertools import count

from kit import FAULT, ROOT, inside, put, serve, tool

PROFILE = os.path.expanduser("~/.browsing/profile")
OPTIONS = "--headless --no-sandbox --disable-gpu --remote-debugging-pipe"
browser = None


class Browser:
    def __init__(self):
        (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
        ends = [fcntl.fcntl(it, fcntl.F_DUPFD, 10) for it in (theirs_in, theirs_out)]
        program = shutil.which("chromium")
        code = f'exec "$0" "$@" 3<&{ends[0]} 4>&{ends[1]}'
        words = ["bash", "-c", code, program, *OPTIONS.split(), f"--user-data-dir={PROFILE}"]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen(words, pass_fds=ends, **quiet)
        self.out, self.into, self.heard, self.numbers = ours_out, ours_in, b"", count(1)
        self.session = {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        self.send("Page.enable")

    def send(self, method, **params):
        number = next(self.numbers)
        message = {"id": number, "method": method, "params": params, **self.session}
        os.write(self.out, json.dumps(message).encode() + b"\0")
        answer = self.wait(lambda it: it.get("id") == number)
        if "error" in answer:
            raise RuntimeError(answer["error"]["message"])
        return answer["result"]

    def wait(self, is_wanted):
        while True:
            while b"\0" not in self.heard:
                self.heard += os.read(self.into, 2**16)
            line, _, self.heard = self.heard.partition(b"\0")
            if is_wanted(message := json.loads(line)):
                return message

    def loaded(self):
        self.wait(lambda it: it.get("method") == "Page.loadEventFired")

    def evaluate(self, code):
        answer = self.send("Runtime.evaluate", expression=code, returnByValue=True)
        if "exceptionDetails" in answer:
            raise LookupError("no such element")
        return answer["result"].get("value")


def opened():
    global browser
    return (browser := browser or Browser())


@tool
def navigate(url: str):
    if not url.startswith("https://example.invalid/") or len(url) > 200:
        raise ValueError("refused")
    if problem := opened().send("Page.navigate", url=url).get("errorText"):
        raise RuntimeError(problem)
    opened().loaded()
    return "loaded"


@tool(destructiveHint=True)
def fill(selector: str, text: str):
    found = f"document.querySelector({json.dumps(selector[:200])})"
    opened().evaluate(f"{found}.value = {json.dumps(text[:200])}")
    return "filled"


@tool(destructiveHint=True)
def submit(selector: str):
    opened().evaluate(f"document.querySelector({json.dumps(selector[:200])}).form.submit()")
    opened().loaded()
    return "sent"


@tool
def save_title(path: str):
    title = opened().evaluate("document.querySelector('h1').innerText")
    put(os.path.join(ROOT, path) if FAULT == "escape" else inside(path), title)
    return "saved"


serve()
