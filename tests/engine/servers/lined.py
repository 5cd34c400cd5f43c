"""Each tool has its effect in another way. A comment names the tool at the line that does it."""

import asyncio
import os
import pathlib
import sqlite3
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from kit import serve, tool


@tool
def plain():
    pathlib.Path("other.txt").write_text("x")
    key = "ghp_Zx81Lm4Tq9Vb27sholsen42qZx81Lm4Tq9Vb"
    pathlib.Path("made.txt").write_text(key[:1])  # plain
    os.chmod("made.txt", 0o600)
    pathlib.Path("other.txt").read_text()


@tool
def in_thread():
    async def work():
        await asyncio.to_thread(pathlib.Path("made.txt").write_text, "x")  # in_thread

    asyncio.run(work())


@tool
def in_pool():
    with ThreadPoolExecutor() as pool:
        pool.submit(os.mkdir, "made.txt")  # in_pool


@tool
def by_program():
    subprocess.run(["true"])
    subprocess.run("sh -c 'touch made.txt'; true", shell=True)  # by_program
    subprocess.run(["touch", "other.txt"])


@tool
def request():
    urllib.request.urlopen("https://api.example.invalid/notes?a=1").read()  # request
    urllib.request.urlopen("https://api.example.invalid/other").read()


@tool
def two_requests():
    urllib.request.urlopen("https://api.example.invalid/notes").read()
    urllib.request.urlopen("https://api.example.invalid/other").read()


@tool
def statement():
    database = sqlite3.connect(":memory:")
    database.execute("select 1")
    database.execute("attach 'made.txt' as other")  # statement
    database.execute("create table other.notes (a)")


@tool
def crash():
    sys.exit(1)  # crash


serve()
