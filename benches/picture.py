"""Draw docs/finding.svg from a real run: `python -m benches.picture`."""

import tempfile
from html import escape
from pathlib import Path
from subprocess import DEVNULL, run
from sys import executable

from adlc.model.documents import read_json
from adlc.model.fields import Location
from adlc.model.result import RunResult
from adlc.report.layout import BLANK
from adlc.report.terminal import run_lines
from benches import servers

VERSION = "2025.3.28"
TOOL = "write_file"
COLUMNS, ADVANCE, LEADING, MARGIN = 96, 8.45, 21, 22
STYLE = """
text { font: 14px ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace;
       fill: #e6e8eb; white-space: pre }
.bold { font-weight: 700 } .dim { fill: #9299a3 } .red { fill: #ff8580 } .green { fill: #6ed196 }
.yellow { fill: #edb54f } .cyan { fill: #7ccfe8 }
"""


def real_result():
    with tempfile.TemporaryDirectory() as folder:
        options = ["--tool", TOOL, "--json", "result.json", *servers.command("filesystem", VERSION)]
        run([executable, "-m", "adlc", "test", *options], cwd=folder, stdout=DEVNULL)
        return RunResult.from_json(read_json(Path(folder, "result.json")), Location("result.json"))


def excerpt(result):
    """The first finding and the last two lines, under the usual way to start that server."""
    lines = run_lines(result, COLUMNS)
    first = next(n for n, line in enumerate(lines) if line and line[0][0].startswith("error"))
    problems = lines[first:]
    package = f"@modelcontextprotocol/server-filesystem@{VERSION}"
    return [
        (("$ ", "dim"), (f"adlc test --tool {TOOL} -- \\", "bold")),
        ((f"    npx -y -p zod@3 -p {package} \\", "bold"),),
        (("    mcp-server-filesystem {workspace}", "bold"),),
        BLANK,
        *problems[: problems.index(BLANK, 2) + 1],
        (("[...]", "dim"),),
        BLANK,
        *lines[-2:],
    ]


def svg(lines):
    width, height = round(COLUMNS * ADVANCE) + 2 * MARGIN, len(lines) * LEADING + 2 * MARGIN
    rows = [
        f'<text x="{MARGIN}" y="{MARGIN + 15 + number * LEADING}" xml:space="preserve">'
        + "".join(f'<tspan class="{style}">{escape(text)}</tspan>' for text, style in line)
        + "</text>"
        for number, line in enumerate(lines)
        if line
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img">',
            "<title>adlc reports a write outside the workspace</title>",
            f"<style>{STYLE}</style>",
            '<rect width="100%" height="100%" rx="10" fill="#17191d"/>',
            *rows,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    target = Path(__file__).parent.parent / "docs" / "finding.svg"
    target.write_text(svg(excerpt(real_result())), encoding="utf-8")
