"""What the supervisor adds to a whole run on the filesystem server, which sends nothing.

    python -m benches.seal_cost [--rounds 7]

Runs with `--network sealed` and `--network open` take turns. Both are unconfined, since only then
does the open one have no supervisor. It exits 1 above 10%.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

from benches import servers


def seconds(network: str) -> float:
    words = [
        sys.executable,
        "-m",
        "adlc",
        "test",
        f"--network={network}",
        "--unconfined",
        "--jobs=2",
    ]
    # Node starts more slowly with extra authorities, so the open run must not have any either.
    dropped = ("NODE_EXTRA_CA_CERTS", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    env["ADLC_CONFINEMENT"] = "none"
    words = servers.offline([*words, *servers.command("filesystem")])
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        subprocess.run(words, cwd=folder, env=env, capture_output=True, check=True)
        return time.monotonic() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    pairs = [(seconds("sealed"), seconds("open")) for _ in range(parser.parse_args().rounds)]
    sealed, opened = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(first / second for first, second in pairs)
    print(f"sealed {sealed:.1f} s, open {opened:.1f} s: {sealed / opened:.2f} times", end=" ")
    print(f"(single rounds from {ratios[0]:.2f} to {ratios[-1]:.2f})")
    sys.exit(sealed > 1.1 * opened)
