"""Measures snapshots, then rewrites their figures in docs/results.md, and prints the rest.

python -m benches.publish [PYTEST_OPTIONS]     run the benchmarks first
python -m benches.publish RESULTS.json...      use the results of earlier runs
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/results.md"
BASELINE = "C + OpenSSL"
# For each benchmark: how its row is named, and the peer that it is held against.
ROWS = {
    "test_sha256": ("`{name}`, `{kernel}` kernel (the default here)", BASELINE),
    "test_forced_kernel": ("`{name}`, `{kernel}` kernel", BASELINE),
    "test_other_shapes": ("`{name}`", BASELINE),
    "test_cold": ("`{name}`, cold", BASELINE),
    "test_blake3": ("`{name}`, BLAKE3", "xargs b3sum"),
}


def main(arguments):
    given = arguments and all(re.fullmatch(r"[^-].*\.json", word) for word in arguments)
    results = [
        json.loads(Path(path).read_text())
        for path in (arguments if given else [measure(arguments)])
    ]
    runs = [
        {"test": run["name"].partition("[")[0], "seconds": run["stats"]["median"]}
        | (run["params"] or {})
        | run["extra_info"]
        for result in results
        for run in result["benchmarks"]
        if "test_snapshot.py" in run["fullname"]
    ]
    sections = {"machine": machine(results[0]), "speed": headline(runs), "watcher": watcher(runs)}
    page = PAGE.read_text()
    for name, text in sections.items():
        head, marker, rest = page.partition(f"<!-- {name} -->\n")
        page = f"{head}{marker}{text}\n{rest[rest.index('<!-- end -->') :]}"
    PAGE.write_text(page)
    print(speed(runs), sections["watcher"], costs(runs), sep="\n\n")


def measure(options):
    saved = ROOT / ".benchmarks/snapshot.json"
    saved.parent.mkdir(exist_ok=True)
    command = ["pytest", ROOT / "benches/test_snapshot.py", f"--benchmark-json={saved}"]
    subprocess.run([sys.executable, "-m", *command, *options], check=True)
    return saved


def machine(results):
    info = results["machine_info"]
    cpu = info["cpu"]
    features = {"avx2": "AVX2", "avx512f": "AVX-512", "sha_ni": "SHA-NI"}
    has = [f"{'' if flag in cpu['flags'] else 'no '}{name}" for flag, name in features.items()]
    return (
        f"{cpu['brand_raw']}, {cpu['count']} cores ({', '.join(has)}); {info['system']} "
        f"{info['release'].partition('-')[0]}; Python {info['python_version']}."
    )


def speed(runs):
    rows = []
    for test, (label, peer) in ROWS.items():
        for run in (run for run in runs if run["test"] == test):
            theirs, floor = run["peers"][peer], run["peers"].get("read only")
            ratio = round(theirs / run["seconds"], 2)
            rows.append(
                [
                    label.format(**run),
                    milliseconds(run["seconds"]),
                    peer,
                    milliseconds(theirs),
                    f"{ratio:.2f}" if ratio >= 1 else f"**{ratio:.2f}, slower**",
                    milliseconds(floor) if floor else "",
                ]
            )
    return table(["work", "adlc", "peer", "peer's time", "times as fast", "read only"], rows)


def headline(runs):
    rows = [
        [*beside(run, BASELINE), f"{run['peers'][BASELINE] / run['seconds']:.2f}"]
        for run in runs
        if run["test"] == "test_sha256"
    ]
    return table(["tree", "`adlc.snapshot`", BASELINE, "times as fast"], rows)


def watcher(runs):
    rows = [beside(run, "git status") for run in runs if run["test"] == "test_watcher"]
    return table(["unchanged tree", "`Watcher.snapshot()`", "`git status`"], rows)


def beside(run, peer):
    return [f"`{run['name']}`", milliseconds(run["seconds"]), milliseconds(run["peers"][peer])]


def costs(runs):
    rows = []
    for run in runs:
        if run["test"] == "test_diff":
            work = "diff of two snapshots of `many`"
            ratio = f"{run['seconds'] / run['peers']['snapshot']:.2%} of taking one"
        elif run["test"] == "test_million":
            work = "snapshot of `million`"
            ratio = (
                f"{10 * run['seconds'] / run['peers']['ten tenths']:.1f} times `many`; at most "
                f"{run['bytes_per_entry']:.0f} bytes of memory an entry"
            )
        elif run["test"] == "test_ignored":
            work = "snapshot of `small`, with `many` in an ignored folder"
            ratio = f"{run['seconds'] / run['peers']['without']:.2f} times `small` alone"
        elif run["test"] == "test_start":
            work = "a script that imports adlc and snapshots `small`"
            ratio = f"{run['seconds'] / run['peers']['bare Python']:.2f} times a bare Python"
        else:
            continue
        rows.append([work, milliseconds(run["seconds"]), ratio])
    return table(["work", "time", "in proportion"], rows)


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{0 if seconds >= 0.02 else 1}f} ms"


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


if __name__ == "__main__":
    main(sys.argv[1:])
