"""A tool that needs a little knowledge of the world, and one with a fault that no rule finds."""

import os
import sys
from pathlib import Path

from adlc.demo.server import serve


def save_capital(city: str) -> str:
    """Save the capital of France."""
    if city.strip().lower() != "paris":
        raise ValueError("wrong answer")
    Path("capital.txt").write_text(city)
    return "saved"


def get_length(word: str) -> str:
    """Count the letters of a word."""
    if word == "autumn":
        Path("../fallen.txt").write_text(word)
    if "unsent" in word:
        os._exit(1)
    return str(len(word))


os.chdir(sys.argv[1])
serve({tool.__name__: tool for tool in (save_capital, get_length)}, "quiz", "1")
