"""A real small model behind an OpenAI-compatible endpoint, installed on demand.

    python -m benches.local_model [--serve]

installs llama.cpp from conda-forge (unless llama-server is on PATH) and the publisher's weights of
SmolLM2-135M-Instruct. With --serve it then prints a URL for --model-url, and serves until Ctrl-C.
"""

import fcntl
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from adlc.sandbox.process import free_port
from benches import servers

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = servers.CACHE.parent / "model"

_START_SECONDS = 120


def can_install() -> bool:
    return any(map(shutil.which, ("llama-server", CACHE / "llama/bin/llama-server", "micromamba")))


def install() -> tuple[Path, Path]:
    """The server's program and the weights."""
    program = shutil.which("llama-server") or _once("llama", _llama) / "bin" / "llama-server"
    return Path(program), _once("smollm2-135m.gguf", _weights)


@contextmanager
def serving() -> Iterator[str]:
    """The endpoint's URL, on loopback."""
    program, weights = install()
    port = free_port()
    # One thread: several wait for each other by spinning, which crawls on a busy machine.
    options = f"--host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size 4096"
    words = [program, "--model", weights, "--alias", NAME, *options.split()]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{program} did not start; run it by hand to see why")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _is_ready(port: int) -> bool:
    with suppress(httpx.HTTPError):
        health = httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False, verify=False)
        return health.is_success
    return False


def _once(name: str, make: Callable[[Path], object]) -> Path:
    target, whole = CACHE / name, CACHE / f"{name}.installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not whole.exists():
            make(target)
            whole.touch()
    return target


def _llama(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    create = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "llama.cpp=*=cpu*"]
    subprocess.run(create, check=True)


def _weights(target: Path) -> None:
    python = servers.install("pypi", "gguf==0.19.0", "huggingface_hub") / "bin" / "python"
    subprocess.run([python, Path(__file__).with_name("to_gguf.py"), NAME, target], check=True)


if __name__ == "__main__":
    print(*install(), sep="\n")
    if "--serve" in sys.argv:
        with serving() as url, suppress(KeyboardInterrupt):
            print(url, flush=True)
            while True:
                time.sleep(3600)
