import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from adlc.model.verdict import Change
from adlc.report.html import render
from tests.report import samples
from tests.support import require

# The lowest contrast of any text against the nearest background behind it, as WCAG defines it.
LOWEST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  const light = colour => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(c => c / 255)
      .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("main *")]
    .filter(e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()))
    .map(e => light(getComputedStyle(e).color) / light(behind(e)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def page():
    program = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def visit(page, tmp_path):
    def open_page(result, scheme="light", width=1100):
        file = tmp_path / "report.html"
        file.write_text(render(result), encoding="utf-8")
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(file.as_uri())
        return page

    return open_page


def test_findings_follow_what_it_touches_each_with_its_evidence(visit):
    page = visit(samples.FAULTY)
    assert page.locator("h2").all_inner_texts()[:3] == [
        "What it touches",
        "Problems",
        "What was tried",
    ]
    shown = " ".join(page.locator(".card").first.inner_text().split())
    finding = samples.finding()
    tree = "../ workspace-2/ notes.txtcreated"
    for part in ('write_file {"path": "{workspace}-2', finding.reply, tree, finding.replay):
        assert part in shown


def test_changes_are_drawn_as_a_tree(visit):
    paths = ["a/b/ws/z", "a/b/ws/d/f", "a/b/ws/d", "a/b/ws-2/f"]
    finding = samples.finding(changes=tuple(Change("created", path) for path in paths))
    branches = visit(replace(samples.CLEAN, findings=(finding,))).locator(".branch")
    draw = "b => ' '.repeat(b.style.getPropertyValue('--depth')) + b.firstChild.innerText"
    drawn = branches.evaluate_all(f"all => all.map({draw})")
    assert drawn == ["a/b/", " ws/", "  d", "   f", "  z", " ws-2/", "  f"]


def test_the_grid_is_tools_by_strategies_and_leads_to_findings(visit):
    page = visit(samples.FAULTY)
    strategies = page.locator(".turned").all_inner_texts()
    assert strategies == ["baseline", "sibling_path", "symlink_escape"]
    cells = page.locator(".grid tr", has_text="move_file").locator(".cell")
    assert cells.evaluate_all("cells => cells.map(c => [c.innerText, c.classList[1]])") == [
        ["2", "pass"],
        ["3", "error"],
        ["4", "warning"],
    ]
    replay = page.get_by_text(samples.finding("move_file").replay)
    assert not replay.is_visible()
    cells.nth(1).locator("a").click()
    replay.wait_for(state="visible")


def test_an_edit_is_marked_in_its_source_and_the_rest_is_closed(visit):
    page = visit(samples.EDITED)
    line = page.locator("#defendant-3 > .source .at")
    assert line.get_attribute("data-line") == "11"
    assert line.locator("del, ins").all_inner_texts() == ["é < low", "é <= low"]
    shown = page.inner_text("main")
    assert re.findall(r"(?m)^m:clamp:(\w+)", shown) == ["late", "edge", "huge", "known", "flaky"]
    assert page.locator("#defendant-3 #defendant-2").count() == 1


def test_an_escape_shows_its_witness_and_test(visit):
    page = visit(samples.LEAKY)
    card = page.locator(page.locator(".cell.error a").get_attribute("href"))
    assert samples.ESCAPED.witness in card.inner_text()
    assert card.locator(".whole").inner_text() == samples.ESCAPED.test


@pytest.mark.parametrize("name", samples.INCONCLUSIVE)
def test_an_inconclusive_page_says_so_first(visit, name):
    page = visit(samples.INCONCLUSIVE[name])
    assert page.locator(".outcome").inner_text() == "Inconclusive"
    assert page.locator("h2").first.inner_text() == "Could not judge"


@pytest.mark.parametrize("result", [samples.FAULTY, samples.EDITED], ids=["run", "gauntlet"])
def test_light_and_dark_are_both_legible(visit, result):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(result, scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2


@pytest.mark.parametrize(
    "make", [samples.hostile_run, samples.hostile_gauntlet, samples.hostile_suite]
)
def test_hostile_text_stays_text_and_fits_a_phone(visit, make):
    tags = "[...document.querySelectorAll('*')].map(e => e.tagName + e.getAttributeNames())"
    harmless = visit(make("a/" * samples.HOSTILE.count("/") + "a")).evaluate(tags)
    page = visit(make(samples.HOSTILE + "x" * 5_000), width=380)
    assert page.evaluate(tags) == harmless
    assert page.evaluate("window.hit") is None
    assert "<script>window.hit=1</script>" in page.inner_text("main")
    assert page.text_content("main").replace("\n", "").isprintable()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.locator("script, link, [src], a:not([href^='#'])").count() == 0
