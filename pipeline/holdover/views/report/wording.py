"""The sentences that the report's page and its Markdown share."""

from collections.abc import Callable, Mapping
from typing import Any

from holdover.views.text import count, one_line

Row = Mapping[str, Any]
PLURALS = {
    "all": "all statements",
    "decision": "decisions",
    "rejected": "rejections",
    "reason": "reasons",
    "constraint": "constraints",
}
TONES = {"ok": "good", "regression": "bad", "dead_feed": "bad", "too_little_data": "warn"}


def headline(report: Row) -> str:
    if report["status"] == "dead_feed":
        return "No logs in the store" if "no_logs" in report["feed"]["problems"] else "The feed looks dead"
    if report["status"] == "regression":
        worst = next((alarm for alarm in report["alarms"] if alarm["class"] != "all"), report["alarms"][0])
        where = "" if worst["column"] is None else f" in one {worst['column'].replace('_', ' ')}"
        kept = "less" if worst["class"] == "all" else f"fewer {PLURALS[worst['class']]}"
        return f"Summaries keep {kept}{where}: down {-100 * worst['conveyed_change']:.0f} points"
    return "No drop beyond noise" if report["status"] == "ok" else "Too little data to tell if it is worse"


def problems(feed: Row, quote: Callable[[str], str] = one_line) -> list[str]:
    """An error can hold a path or a log's words, so it goes through `quote`."""
    run, newest = feed["last_run"], feed["newest_log"]
    sentences: dict[str, Callable[[], str]] = {
        "no_logs": lambda: "No session has been read. Check the paths that holdover run is given.",
        "no_recent_run": lambda: f"No run has finished since {day(run['started'])}." if run else "No run has finished.",
        "no_recent_log": lambda: (
            f"The newest log is {count(feed['days_since_newest_log'], 'day')} old, so nothing here is recent."
            if newest
            else "No log has a date."
        ),
        "last_run_saw_no_log": lambda: "The last run found no log.",
        "last_run_failed": lambda: (
            f"The last run {'was refused' if run['status'] == 'refused' else 'failed'}: " + quote(run["error"])
        ),
        "store_needs_repair": lambda: "The store's holdover.json is older than its folder. Run holdover repair.",
        "last_run_killed": lambda: "The last run was killed before its end.",
        "missing_paths": lambda: f"The last run was given {count(run['missing'], 'path')} that did not exist.",
        "failed_files": lambda: f"{count(run['failed'], 'file')} could not be read; the sources table says why.",
    }
    return [sentences[name]() for name in feed["problems"]]


def asymmetry(report: Row) -> str | None:
    rates = {row["class"]: row["conveyed"] for row in report["rates"]}
    shares = [f"{rates[name]:.0%} of {PLURALS[name]}" for name in ("decision", "reason", "rejected") if name in rates]
    if not shares:
        return None
    listed = " and ".join(filter(None, [", ".join(shares[:-1]), shares[-1]]))
    return f"Over {count(report['rounds']['scored'], 'scored round')}, summaries conveyed about {listed}."


def window(report: Row) -> str:
    found = report["change"]["window"]
    if not found:
        return "There is no dated round with a statement to compare."
    length = "24 hours" if found["days"] == 1 else f"{found['days']} days"
    before = (found["start"] - found["baseline_start"]).days
    return (
        f"The {length} up to the newest round ({day(found['end'])}), against the {before} days before. "
        "Changes are in points, adjusted for round and span size."
    )


def lost_whys(report: Row) -> str:
    why = report["kept_what_lost_why"]
    if not why["kept_what"]:
        return "No conveyed decision or rejection had a reason beside it."
    return (
        f"Where a summary conveyed a choice that had a stated reason, it lost that reason in about {why['lost_why']:,} "
        f"of {count(why['kept_what'], 'case')} ({why['lost_why'] / why['kept_what']:.0%})."
    )


def day(time: Any) -> str:
    return f"{time.day} {time:%b %Y}"
