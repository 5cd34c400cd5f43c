"""Draws groups of timings as an SVG bar chart that suits light and dark pages."""

from html import escape

_WIDTH, _LEFT, _BARS, _ROW = 720, 150, 470, 22
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600 } .page { fill: #ffffff } .peer { fill: #afb8c1 } .own { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .peer { fill: #545d68 } .own { fill: #4493f8 }
}"""


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.{0 if seconds >= 0.02 else 1}f} ms"


def draw(groups: dict[str, dict[str, float]], *, highlight: str) -> str:
    """Each group maps names to seconds, and has a scale of its own."""
    shapes, y = [], 4
    for title, timings in groups.items():
        y += _ROW
        shapes.append(f'<text class="title" x="12" y="{y}">{escape(title)}</text>')
        for name, seconds in sorted(timings.items(), key=lambda timing: timing[1]):
            y += _ROW
            length = round(_BARS * seconds / max(timings.values()))
            style = "own" if name == highlight else "peer"
            shapes += [
                f'<text x="{_LEFT - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect class="{style}" x="{_LEFT}" y="{y - 13}" width="{length}" height="16"/>',
                f'<text x="{_LEFT + length + 6}" y="{y}">{milliseconds(seconds)}</text>',
            ]
        y += _ROW // 2
    size = f'width="{_WIDTH}" viewBox="0 0 {_WIDTH} {y + 4}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size}>',
            f"<style>{_STYLE}</style>",
            '<rect class="page" width="100%" height="100%"/>',
            *shapes,
            "</svg>\n",
        ]
    )
