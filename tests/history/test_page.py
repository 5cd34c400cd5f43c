from tests.report.test_html import LOWEST_CONTRAST, page  # noqa: F401

HOSTILE = "<script>window.hit=1</script><img src=a>" + "x" * 300


def test_the_page_is_a_legible_timeline_in_which_text_stays_text(watched, page):  # noqa: F811
    watched.record(HOSTILE, {HOSTILE: HOSTILE}, {"src/app.py": HOSTILE, "<b>": ""})
    watched.undo(watched.shell("rm .env"))
    watched.run("--html", "page.html")
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto((watched.root / "page.html").as_uri())
    assert page.locator(".when b").all_inner_texts() == ["3", "2", "1"]
    assert "undone by 3" in page.inner_text("#at-2 summary")
    assert page.locator("#at-2 .diff").is_visible()
    added = page.locator("#at-1 [data-sign='+']")
    assert not added.is_visible()
    page.click("#at-1 summary")
    assert added.inner_text() == HOSTILE
    assert page.locator("script, link, [src], a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
