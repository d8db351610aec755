"""`holdover session view`"""

from datetime import timedelta

import holdover
from browser import browser_page
from logs import CHOICE, REJECTION, RULE, ClaudeLog

MARKUP = "We decided on </script><img src=x onerror=alert(1)> instead of <b id=bold>roses</b> because they wilt."


def two_rounds(home):
    log = ClaudeLog("ferry").user(RULE).assistant(f"{CHOICE} {REJECTION}")
    log.tool("Edit", {"file_path": "/srv/ferry/fares.py"}, "done").compact(f"Work goes on.\n{CHOICE}")
    return log.assistant(MARKUP).compact("Nothing <i>much</i>.").write(home / "log.jsonl")


def test_in_a_browser_marks_are_filtered_searched_and_linked_and_markup_stays_text(home, cli, monkeypatch):
    # As of a long session, each table comes in several parts.
    monkeypatch.setattr("holdover.views.round_page._SLICE_BYTES", 50)
    path = two_rounds(home)
    cli("session", "view", path, "--out", "page.html")
    assert (home / "page.html").read_text().count('{"marks":') > 1
    anchors = dict(holdover.run(path).statements.select("text", "item_id").collect().rows())
    with browser_page() as page:
        page.goto((home / "page.html").as_uri())
        marked = page.locator("#span mark")
        assert page.locator("#span mark.kept").all_inner_texts() == [CHOICE]
        assert page.locator("#span mark.lost").all_inner_texts() == [RULE, REJECTION, "/srv/ferry/fares.py"]

        page.keyboard.press("j")
        page.keyboard.press("j")
        assert page.url.endswith(f"#{anchors[CHOICE]}")
        assert page.inner_text("#summary mark") == CHOICE

        page.select_option("#fate", "lost")
        page.select_option("#class", "file_edited")
        assert marked.all_inner_texts() == ["/srv/ferry/fares.py"]
        page.select_option("#class", "")
        page.fill("#search", "REDIS")
        assert marked.all_inner_texts() == [REJECTION]
        assert page.locator("#rounds a").all_inner_texts() == ["Round 1 1 found", "Round 2 0 found"]

        # A link lands on its item, though that is in another round and the filter hides it.
        page.goto(f"{(home / 'page.html').as_uri()}#{anchors[MARKUP]}")
        assert page.inner_text("mark[aria-current]") == MARKUP
        assert "Nothing <i>much</i>." in page.inner_text("#summary")
        assert page.locator("img, i, #bold").count() == 0
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_store_gives_the_same_page_once_the_log_is_gone(home, cli):
    path = two_rounds(home)
    store_id = holdover.run(path).sessions.collect()["store_id"].item()
    cli("session", "view", path, "--out", "logged.html")
    path.unlink()
    for name in (path, store_id):
        assert "as the store has it" in cli("session", "view", name, "--out", "stored.html").err
        assert (home / "stored.html").read_text() == (home / "logged.html").read_text()
    assert "no session 'nobody'" in cli("session", "view", "nobody", "--out", "none.html", code=2).err


def test_a_redacted_page_shows_no_secret_that_only_its_surroundings_give_away(home, cli):
    said = "The password:\n`Tr0ub4dor_x9`\nWe decided to keep it because it works."
    path = ClaudeLog().user(said).compact(said.replace("\n", " ")).write(home)
    cli("session", "view", path, "--out", "raw.html")
    cli("session", "view", path, "--out", "masked.html", "--redact")
    assert "Tr0ub4dor" in (home / "raw.html").read_text()
    assert "Tr0ub4dor" not in (home / "masked.html").read_text()
    assert (home / "raw.html").stat().st_mode & 0o077 == 0


def test_rounds_are_in_their_own_order_whatever_the_clock_said(home, cli):
    log = ClaudeLog().user(RULE).compact()
    log.time -= timedelta(days=9)
    cli("session", "view", log.assistant(CHOICE).compact().write(home), "--out", "page.html")
    assert '"round":[1,2]' in (home / "page.html").read_text()


def test_a_session_that_never_compacted_says_so(home, cli):
    cli("session", "view", ClaudeLog().user(RULE).write(home), "--out", "page.html")
    assert "never compacted" in (home / "page.html").read_text()
