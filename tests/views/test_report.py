import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import sync_playwright

import holdover
from logs import CHOICE, REJECTION, ClaudeLog, ferry

MARKUP = "I decided to show </blockquote><img src=x onerror=document.title='ran'><script>alert(1)</script> as it is."


def days_ago(days):
    return str((datetime.now(UTC) - timedelta(days=days)).date())


@pytest.fixture
def report(home, cli):
    def make(*flags, code=0):
        cli("report", "--out", "out", *flags, code=code)
        return json.loads((home / "out/report.json").read_text())

    return make


def everything(home):
    return "".join((home / f"out/report.{suffix}").read_text() for suffix in ("html", "md", "json"))


def test_the_planted_regression_is_named_and_trips_the_gate(demo_store, report, home):
    found = report("--store", demo_store.path, "--gate", code=1)
    assert found["status"] == "regression"
    assert ("reason", "harness_version", "9.1.0") in {(a["class"], a["column"], a["value"]) for a in found["alarms"]}
    assert not {"decision", "rejected", "constraint"} & {alarm["class"] for alarm in found["alarms"]}
    assert (home / "out/report.md").read_text().startswith("# holdover: Summaries keep fewer reasons")
    assert report("--store", demo_store.path, "--gate", "--gate-feed", "--until", days_ago(8))["status"] == "ok"


def test_the_report_and_rates_agree_on_every_total(demo_store, report, cli):
    found, store = report("--store", demo_store.path), ("--store", demo_store.path, "--json")
    rates = cli("rates", *store).json
    for key in ("rates", "rounds", "gap", "chance_floor"):
        assert found[key] == rates[key]
    assert rates["kept_what_lost_why"].items() <= found["kept_what_lost_why"].items()
    for name in ("round", "age", "day"):
        assert found[f"by_{name}"] == cli("rates", *store, "--by", f"class,{name}").json["rates"]


def test_the_report_has_examples_of_lost_whys(demo_store, report, home):
    assert report("--store", demo_store.path)["kept_what_lost_why"]["examples"]


def test_a_dead_feed_does_not_look_like_a_quiet_night(home, cli, report):
    cli("run", ferry(start=days_ago(9)).write(home))
    found = report("--gate-feed", code=1)
    assert (found["status"], found["feed"]["problems"]) == ("dead_feed", ["no_recent_log"])
    assert "The feed looks dead" in (home / "out/report.html").read_text()
    assert report("--stale-after", 10, "--gate-feed")["status"] == "too_little_data"


def test_an_empty_store_gives_a_page_that_says_so(home, cli, report):
    (home / "notes.txt").write_text("hello")
    cli("run", "notes.txt", code=2)
    assert report()["feed"]["problems"] == ["no_logs"]
    assert "No logs in the store" in (home / "out/report.html").read_text()


def test_numbers_only_quotes_no_one(home, cli, report):
    cli("run", ferry().write(home))
    report()
    assert "Redis" in everything(home) or "main branch" in everything(home)
    report("--numbers-only")
    assert not [
        word for word in ("Redis", "SQLite", "main branch", "ferry", "claude-code:") if word in everything(home)
    ]


def test_in_a_browser_charts_draw_offline_and_markup_stays_text(home, report):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    for number in range(24):
        log = ClaudeLog(str(number), model=f"<b id=bold>{number % 2}</b>", start=days_ago(number // 12 * 9))
        log.assistant(MARKUP).assistant(CHOICE).compact(CHOICE).user("More.").assistant(REJECTION).compact()
        log.write(home / "logs")
    holdover.run("logs")
    report()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, asked = browser.new_context(offline=True, bypass_csp=True).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto((home / "out/report.html").as_uri())
            charts = page.locator("figure svg").all()
            assert len(charts) == 4
            assert all(
                chart.bounding_box()["width"] > 250 and chart.locator(".role-mark path").count() for chart in charts
            )
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("h2").all_inner_texts() == ["Did it run?", "Is it worse?", "Why?", "So what?"]
        assert MARKUP in page.inner_text("main")
        assert page.locator("img, script, #bold").count() == 0
        assert {url.partition(":")[0] for url in asked} == {"file"}

        # A reader's font may be wider than the one that the chart was laid out for.
        page.add_style_tag(content="svg text { letter-spacing: 2px; pointer-events: auto }")
        label = charts[0].get_by_text("decision", exact=True)
        label.scroll_into_view_if_needed()
        box = label.bounding_box()
        assert box["x"] + 2 < charts[0].bounding_box()["x"]
        first_letter = [box["x"] + 2, box["y"] + box["height"] / 2]
        assert page.evaluate("at => document.elementFromPoint(...at).tagName", first_letter) == "text"
