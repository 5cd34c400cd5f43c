"""Does a change to adlc change what it says of real servers?

    python -m benches.record FOLDER [NAME ...]
    python -m benches.record FOLDER --beside EARLIER

The first tests the servers, by default the five latest and the six varied ones, and keeps each
result in FOLDER. The second prints where two such folders differ in finding ids, severities, tools'
statuses and footprints, and exits 1 if they do.
"""

import argparse
import json
import sys
from pathlib import Path

from benches.strangers import FIELD, timed
from benches.yardstick import LATEST, Result


def record(names: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        result, seconds = timed(name)
        (folder / f"{name}.json").write_text(json.dumps(result))
        print(f"{name}: {result['cases']:,} cases in {seconds:.0f} s", flush=True)


def statements(result: Result) -> set[str]:
    """What a result says that should be the same in every run."""
    said = {f"status {result['status']}"}
    for it in result["findings"]:
        where = f"{it['tool']} {it['argument'] or ''}".strip()
        said.add(f"{it['severity']} {it['id']} {it['check']} {where} by {it['strategy']}")
    for tool in result["tools"]:
        said.add(f"tool {tool['name']} {tool['status']}")
        said.add(f"footprint {tool['name']} {json.dumps(tool.get('footprint'), sort_keys=True)}")
    return said


def differences(earlier: Path, later: Path) -> list[str]:
    lines = []
    for file in sorted(later.glob("*.json")):
        old, new = (statements(json.loads((it / file.name).read_text())) for it in (earlier, later))
        lines += [f"{file.stem}: - {line}" for line in sorted(old - new)]
        lines += [f"{file.stem}: + {line}" for line in sorted(new - old)]
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[*LATEST, *FIELD])
    parser.add_argument("--beside", type=Path)
    chosen = parser.parse_args()
    if not chosen.beside:
        record(chosen.names, chosen.folder)
    elif found := differences(chosen.beside, chosen.folder):
        print(*found, sep="\n")
        sys.exit(1)
