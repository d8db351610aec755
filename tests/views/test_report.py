"""`holdover report`"""

import json
from datetime import UTC, datetime, timedelta

import pytest

import holdover
from browser import browser_page
from holdover.views.report import quotations
from judges import plant, run_audit
from logs import CHOICE, REJECTION, RULE, ClaudeLog, ferry

MARKUP = "Never show </blockquote></script><img src=x onerror=alert(1)> or <b id=bold>roses</b> in the **shop**."


def days_ago(days):
    return str((datetime.now(UTC) - timedelta(days=days)).date())


@pytest.fixture
def report(home, cli):
    def make(*flags, code=0):
        cli("report", "--out", "out", *flags, code=code)
        return json.loads((home / "out/report.json").read_text())

    return make


def everything(home):
    return "".join(path.read_text() for path in (home / "out").rglob("*.*"))


def test_the_demos_report_names_its_regression_and_its_scripted_judge_and_agrees_with_rates(
    demo_store, report, cli, home
):
    found, store = report("--store", demo_store.path, "--gate", code=1), ("--store", demo_store.path, "--json")
    assert found["status"] == "regression"
    assert ("reason", "harness_version", "9.1.0") in {(a["class"], a["column"], a["value"]) for a in found["alarms"]}
    assert not {"decision", "rejected", "constraint"} & {alarm["class"] for alarm in found["alarms"]}
    markdown = (home / "out/report.md").read_text()
    assert markdown.startswith("# holdover: Summaries keep fewer reasons")
    assert f"kept {found['rates'][0]['audited']:.0%} of decisions" in markdown
    assert "as audited by the judge (`scripted for the demo" in markdown
    assert found["lost"][0]["judge"].startswith("scripted")
    assert found["kept_what_lost_why"]["examples"]

    rates, details = cli("rates", *store).json, cli("rates", "--of", "details", *store).json
    for key in ("rates", "rounds", "gap", "chance_floor", "audit"):
        assert found[key] == rates[key]
    assert (found["details"], found["rework"]) == (details["rates"], details["rework"])
    assert rates["kept_what_lost_why"].items() <= found["kept_what_lost_why"].items()
    for name in ("round", "age", "day"):
        assert found[f"by_{name}"] == cli("rates", *store, "--by", f"class,{name}").json["rates"]

    links = [*found["links"].values(), *(row["page"] for row in (*found["lost_details"], *found["worst_rounds"]))]
    quoted = (*found["lost"], *found["recurring"], *found["kept_what_lost_why"]["examples"])
    assert set(found["links"]) == {row["address"] for row in quoted}
    for path, _, anchor in (link.partition("#") for link in links):
        assert anchor in (home / "out" / path).read_text()
    assert len(list((home / "out/report-rounds").iterdir())) <= 12 + 9 + 4

    before = report("--store", demo_store.path, "--gate", "--gate-feed", "--until", days_ago(8), "--numbers-only")
    assert (before["alarms"], before["change"]["slices"]) == ([], [])


def test_an_empty_store_gives_a_page_that_says_so(home, cli, report):
    (home / "notes.txt").write_text("hello")
    cli("run", "notes.txt", code=2)
    assert "no_logs" in report()["feed"]["problems"]
    assert "No session has been read" in (home / "out/report.html").read_text()


def test_with_no_judge_it_leads_with_the_likely_range_and_total_loss_shows(home, cli, report):
    cli("run", ClaudeLog().user(RULE).assistant(CHOICE).boundary().user("", isCompactSummary=True).write(home))
    found, page = report(), (home / "out/report.html").read_text()
    low, high = (round(100 * found["rates"][0][f"likely_{end}"]) for end in ("low", "high"))
    assert f"likely kept {low} to {high}% of decisions" in page
    assert "holdover calibrate" in page
    assert "1 cut left no summary" in page


def test_statements_that_only_the_judge_found_are_reported_and_marked(home, report):
    store = holdover.run(plant(home / "logs", map(str, range(14))))
    run_audit(store.path)
    found = report()
    assert {row["judge"] for row in found["lost"]} == {"judge"}
    page = (home / "out" / found["worst_rounds"][0]["page"]).read_text()
    marks = json.loads(page.partition('id="data">')[2].partition("</script>")[0])[-1]["marks"]
    assert any(text.startswith("Wegen") for text in marks["text"])
    judged = [(kept, verdict) for kept, verdict in zip(marks["kept"], marks["judged_as"], strict=True) if verdict]
    assert set(judged) == {(True, "kept"), (False, "lost")}


def test_what_stands_in_the_summary_is_no_example_of_a_loss(home, cli, report):
    log = ClaudeLog().user(RULE).assistant(REJECTION)
    cli("run", log.compact("Redis: ruled out, as a second service is more than the kiosk can run.").write(home))
    assert [row["text"] for row in report()["lost"]] == [RULE]


def test_no_page_shows_a_secret_or_a_name_that_is_known_from_elsewhere(home, cli, report):
    told = "The staging password is Xk29fjq7wz today."
    ours = ClaudeLog(cwd="/home/marguerite/lighthouse").user(told).compact()
    ours.user("Never deploy with Xk29fjq7wz, or copy from Tidewater, unless marguerite is there.")
    ours.tool("mcp__lighthouse__edit", {"file_path": "/home/marguerite/lighthouse/a.py"}).compact()
    # This one's name is a part of the report's own word `no_recent_log`.
    others = [ClaudeLog(name, cwd=f"/srv/{name}").user("Hello.") for name in ("tidewater", "recent")]
    cli("run", *(log.write(home / "logs") for log in (ours, *others)))
    private = ("xk29fjq7wz", "marguerite", "lighthouse", "tidewater")
    report("--no-redact")
    assert all(word in everything(home).lower() for word in private)
    report()
    assert "Never deploy with [secret], or copy from [repo]" in everything(home)
    assert [word for word in private if word in everything(home).lower()] == []


def test_numbers_only_leaves_no_quotation_of_an_earlier_night_and_spares_the_users_files(home, cli, report):
    cli("run", ferry().write(home))
    page = home / "out" / report()["worst_rounds"][0]["page"]
    assert "Redis" in page.read_text()
    mine = [page.with_name("saved.html"), page.with_name(f"{'0' * 16}.html")]
    mine[0].write_text(page.read_text()[:300])
    mine[1].write_text("Mine.")
    assert report("--numbers-only")["worst_rounds"][0]["statements"] == 3
    assert sorted(page.parent.iterdir()) == sorted(mine)
    words = ("Redis", "SQLite", "main branch", "ferry", "claude-code:")
    assert [word for word in words if word in everything(home)] == []


@pytest.mark.parametrize(
    ("text", "html", "markdown"),
    [
        ("## Use **the `a<b` index**", "Use <b>the <code>a&lt;b</code> index</b>", "`Use the a<b index`"),
        ("- Fix:** see [the page](http://x/y)", "Fix: see the page", "`Fix: see the page`"),
        (
            "Match `src/**/*.py` and 2 ** 3",
            "Match <code>src/**/*.py</code> and 2 ** 3",
            "`Match src/**/*.py and 2 ** 3`",
        ),
    ],
)
def test_a_quotations_markdown_is_made_readable(text, html, markdown):
    assert (quotations.html(text), quotations.markdown(text)) == (html, markdown)


def test_in_a_browser_a_link_leads_to_the_marked_statement_and_markup_stays_text(home, report):
    for number in range(24):
        log = ClaudeLog(str(number), model=f"<b id=bold>{number % 2}</b>", start=days_ago(number // 12 * 9))
        log.user(MARKUP).assistant(CHOICE).compact(CHOICE).user("More.").assistant(REJECTION)
        log.assistant(f"We chose plan {number} for the harbour." if number % 5 else "Fine.").compact()
        log.write(home / "logs")
    holdover.run("logs")
    report()
    with browser_page() as page:
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto((home / "out/report.html").as_uri())
            page.click("summary")
            charts = page.locator("figure svg").all()
            assert len(charts) == 4
            assert all(c.bounding_box()["width"] > 250 and c.locator(".role-mark path").count() for c in charts)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert not page.evaluate(
                "[...document.querySelectorAll('.scroll')].some(e => e.scrollWidth > e.clientWidth)"
            )
        assert MARKUP.replace("**", "") in page.inner_text("main")
        assert page.locator("img, #bold").count() == 0

        # A reader's font may be wider than the one that the chart was laid out for.
        page.add_style_tag(content="svg text { letter-spacing: 2px; pointer-events: auto }")
        label = charts[0].get_by_text("decision", exact=True)
        label.scroll_into_view_if_needed()
        box = label.bounding_box()
        first_letter = [box["x"] + 2, box["y"] + box["height"] / 2]
        assert page.evaluate("at => document.elementFromPoint(...at).tagName", first_letter) == "text"

        for descending in (True, False):
            page.click("#worst button:text('Round')")
            times = [cell.get_attribute("data-key") for cell in page.locator("#worst tbody th").all()]
            assert times == sorted(times, reverse=descending) != times[::-1]

        page.locator(".example", has_text="ruled out Redis").first.get_by_role("link").click()
        assert page.inner_text("mark.lost[aria-current]") == REJECTION
        page.select_option("#fate", "kept")
        assert "Redis" not in page.inner_text("#span")
        page.select_option("#fate", "")
        page.fill("#search", "kiosk")
        assert page.locator("#span mark").all_inner_texts() == [REJECTION]
        page.click("text=Report")
        page.locator(".example", has_text="Never show").first.get_by_role("link").click()
        assert MARKUP.replace("**", "") in page.inner_text("#span [aria-current]")
        assert page.locator("img, #bold").count() == 0
