"""Do ten runs of one version compare equal?

    python -m benches.footprints_repeat [--runs 10] [NAME ...]

Runs take turns between the confinements, and between one, two and three jobs. `sample` is the
second version of the tests' own server. It exits 1 if any run differs from the first.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benches import servers

_SAMPLE = Path(__file__).parent.parent / "tests/engine/servers/versions.py"


def differing(name: str, runs: int, folder: Path) -> int:
    def adlc(*words: str, **env: str) -> str:
        words = tuple(servers.offline([sys.executable, "-m", "adlc", *words]))
        options = {"cwd": folder, "env": os.environ | env, "text": True}
        return subprocess.run(words, capture_output=True, **options).stdout

    for file in ("diary.txt", "budget.txt"):
        (folder / file).touch()
    sample = [f"--env=NOTES_ELSEWHERE={str(folder)[::-1]}", "--", sys.executable, str(_SAMPLE)]
    command = [*sample, "{workspace}", "2"] if name == "sample" else servers.command(name)
    # With no setting, it keeps its store beside its code.
    command = command[command.index("--") :] if name == "memory" else command
    for run in range(runs):
        options = f"--jobs={1 + run % 3}", f"--json={run}.json"
        adlc("test", *options, *command, ADLC_CONFINEMENT=("bubblewrap", "landlock")[run % 2])
    reports = (adlc("compare", "0.json", f"{run}.json") for run in range(1, runs))
    others = [text for text in reports if not text.endswith("  0 effects gained\n")]
    print(
        f"{name}: {runs - len(others)} of {runs} runs are equal", *others[:2], sep="\n", flush=True
    )
    return len(others)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument(
        "names", nargs="*", default=["sample", "filesystem", "git", "memory", "github"]
    )
    chosen, faults = parser.parse_args(), 0
    for each in chosen.names:
        with tempfile.TemporaryDirectory() as made:
            faults += differing(each, chosen.runs, Path(made))
    sys.exit(bool(faults))
