"""What the supervisor adds to a whole run on the filesystem server, which sends nothing.

    python -m benches.seal_cost [--rounds 7]

Runs with `--network sealed` and `--network open` take turns. Under confinement both have their
files watched, so only the seal differs. Unconfined, the open run has no supervisor at all.
It exits 1 if the seal adds more than 10%.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

from benches import servers


def seconds(network: str, confinement: str) -> float:
    words = [sys.executable, "-m", "adlc", "test", f"--network={network}", "--jobs=2"]
    words += ["--unconfined"] * (confinement == "none")
    # Node starts more slowly with extra authorities, so the open run must not have any either.
    dropped = ("NODE_EXTRA_CA_CERTS", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    env["ADLC_CONFINEMENT"] = confinement
    words = servers.offline([*words, *servers.command("filesystem")])
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        subprocess.run(words, cwd=folder, env=env, capture_output=True, check=True)
        return time.monotonic() - start


def ratio(part: str, confinement: str, rounds: int) -> float:
    pairs = [(seconds("sealed", confinement), seconds("open", confinement)) for _ in range(rounds)]
    sealed, opened = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(first / second for first, second in pairs)
    print(f"{part}: {sealed:.1f} s beside {opened:.1f} s, {sealed / opened:.2f} times", end=" ")
    print(f"(single rounds from {ratios[0]:.2f} to {ratios[-1]:.2f})")
    return sealed / opened


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    seal = ratio("the seal", "bubblewrap", rounds)
    ratio("the seal and the watch on files", "none", rounds)
    sys.exit(seal > 1.1)
