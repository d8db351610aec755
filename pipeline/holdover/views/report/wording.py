"""The sentences that the report's page and its Markdown share. Text from a log or a user goes through `quote`."""

from collections.abc import Callable
from datetime import date

from holdover.fleet.alarms import MUST_SHOW, Change
from holdover.fleet.feed import Feed
from holdover.fleet.nightly import Loss, Report
from holdover.fleet.overview import Row
from holdover.views.rates import NARROW_IT, gap_text, likely_text, unjudged_note
from holdover.views.text import count, interval, one_line, percent, points

__all__ = ["gap_text"]

Quote = Callable[[str], str]
PLURALS = {
    "all": "all statements",
    "decision": "decisions",
    "rejected": "rejections",
    "reason": "reasons",
    "constraint": "constraints",
    "file_edited": "edited files",
    "file_read": "files read",
    "command": "commands",
    "error": "errors",
    "value": "values",
    "task": "open tasks",
}
FACTORS = {
    "position": "position in the span",
    "redundancy": "how often it was said",
    "shown": "shown to the summariser",
    "span_length": "prose in the span",
}
TONES = {"ok": "good", "regression": "bad", "dead_feed": "bad", "too_little_data": "warn"}
_ROLES = {"rejected": "rejection", "plan": "approved plan"}
_HEADLINES = {
    "store_needs_repair": "The store needs repair",
    "no_logs": "No logs in the store",
    "last_run_killed": "The last run was killed",
    "last_run_failed": "The last run did not finish",
    "missing_paths": "Some logs were not found",
}
# From this share of the prose on, the report warns of other languages.
_UNJUDGED = 0.02


def headline(report: Report) -> str:
    if report.status == "dead_feed":
        return next((text for name, text in _HEADLINES.items() if name in report.feed.problems), "The feed looks dead")
    if report.status == "regression":
        worst = next((alarm for alarm in report.alarms if alarm.class_ != "all"), report.alarms[0])
        where = "" if worst.column is None else f" in one {factor(worst.column)}"
        kept = "less" if worst.class_ == "all" else f"fewer {PLURALS[worst.class_]}"
        return f"Summaries keep {kept}{where}: down {-100 * (worst.figure('change') or 0):.0f} points"
    return "No drop beyond noise" if report.status == "ok" else "Too little data to tell if it is worse"


def warnings(report: Report, quote: Quote = one_line) -> list[str]:
    """All that a reader must know before trusting the figures."""
    found = _problems(report.feed, quote)
    if report.status == "dead_feed" and report.alarms:
        found.append("The newest rounds also raised an alarm.")
    found += [
        f"{unchecked.harness} {quote(unchecked.version)} is newer than any version that holdover was checked on, and "
        f"has records that it does not know in {count(unchecked.files, 'file')}. Its figures may be wrong."
        for unchecked in report.feed.unchecked_versions
    ]
    if report.total_losses:
        found.append(f"{count(report.total_losses, 'cut')} left no summary, or an empty one, and so lost everything.")
    if report.never_shown:
        found.append(
            f"The summariser was never shown {count(report.never_shown, 'statement')}: its input was cut short. "
            "holdover's docs/any-agent.md says what to change."
        )
    return found + [unjudged_note(report.rounds.unjudged_text)] * (report.rounds.unjudged_text >= _UNJUDGED)


def _problems(feed: Feed, quote: Quote) -> list[str]:
    sentences = {
        "no_logs": "No session has been read. Check the paths that holdover run is given.",
        "no_recent_run": "No run has finished.",
        "no_recent_log": "No log has a date.",
        "last_run_saw_no_log": "The last run found no log.",
        "store_needs_repair": "The store's holdover.json does not match its folder. Run holdover repair.",
        "last_run_killed": "The last run was killed before its end.",
    }
    if feed.days_since_newest_log is not None:
        age = count(feed.days_since_newest_log, "day")
        sentences["no_recent_log"] = f"The newest log is {age} old, so nothing here is recent."
    if run := feed.last_run:
        ended = "was refused" if run.status == "refused" else "failed"
        sentences |= {
            "no_recent_run": f"No run has finished since {day(run.started)}.",
            "last_run_failed": f"The last run {ended}: {quote(run.error or '')}",
            "missing_paths": f"The last run was given {count(run.missing, 'path')} that did not exist.",
            "failed_files": f"{count(run.failed, 'file')} could not be read; the sources table says why.",
        }
    return [sentences[name] for name in feed.problems]


def level(row: Row) -> str:
    """How much survives: the audited rate, else the likely range. A user's own cue words have neither."""
    if row["audited"] is not None:
        return f"{row['audited']:.0%}"
    return f"{row['conveyed']:.0%}" if row["likely_low"] is None else f"{likely_text(row)}%"


def basis(row: Row) -> str:
    if row["audited"] is not None:
        return f"audited {interval(row['audited_low'], row['audited_high'])}".rstrip()
    return "conveyed" if row["likely_low"] is None else "likely"


def lead(report: Report, quote: Quote = one_line) -> str | None:
    rows = {row["class"]: row for row in report.rates}
    shown = [rows[name] for name in ("decision", "reason", "rejected") if name in rows] or report.rates
    if not shown:
        return None
    audited = [row["audited"] is not None for row in shown]
    shares = [
        f"{'likely ' * (any(audited) and not known)}{level(row)} of {PLURALS[row['class']]}"
        for row, known in zip(shown, audited, strict=True)
    ]
    listed = " and ".join(filter(None, [", ".join(shares[:-1]), shares[-1]]))
    over = f"Over {count(report.rounds.scored - report.rounds.assisted, 'round')}, summaries"
    if report.audit and any(audited):
        return f"{over} kept {listed}, as audited by the judge ({quote(report.audit.judge)})."
    return f"{over} {'conveyed about' if shown[0]['likely_low'] is None else 'likely kept'} {listed}."


def how_to_narrow(report: Report) -> str | None:
    if report.audit and report.audit.rounds_uncovered:
        return f"No sample covers {count(report.audit.rounds_uncovered, 'round')} yet: run holdover calibrate again."
    if all(row["audited"] is not None for row in report.rates):
        return None
    advice = "These have too few labels: holdover calibrate --more" if report.audit else NARROW_IT
    return f"A likely range is wide, as word overlap misses paraphrase. {advice}"


def lost_whys(report: Report) -> str:
    why = report.kept_what_lost_why
    if not why.kept_what:
        return "No conveyed decision or rejection had a reason beside it."
    return (
        f"Where a summary conveyed a choice that had a stated reason, it lost that reason in about {why.lost_why:,} "
        f"of {count(why.kept_what, 'case')} ({why.lost_why / why.kept_what:.0%})."
    )


def needed_and_lost(row: Row) -> int:
    return round(float(row["needed"] * (1 - (row["needed_kept"] or 0))))


def details(report: Report) -> str:
    needed = sum(row["needed"] for row in report.details)
    if not needed:
        return "No detail that was cut is known to have been needed again."
    lost = {row["kind"]: needed_and_lost(row) for row in report.details}
    most = max(lost, key=lost.__getitem__)
    return (
        f"Soon after a cut, agents needed {count(needed, 'detail')} again. The summary lacked {sum(lost.values()):,} "
        f"of them ({sum(lost.values()) / needed:.0%}){f', most often {PLURALS[most]}' * bool(lost[most])}."
    )


def rework(report: Report) -> str:
    rows = {row["measure"]: row for row in report.rework}
    if not rows:
        return "No log has the tool calls on both sides of a cut that would show rework."
    said = (
        ("rereads", ".1f", "files read again"),
        ("reruns", ".1f", "failed commands run again"),
        ("chars", ",.0f", "characters of tool output"),
    )
    costs = [
        f"{row['excess']:{digits}} more {what} ({row['excess_low']:{digits}} to {row['excess_high']:{digits}})"
        for name, digits, what in said
        if (row := rows.get(name)) and (row["excess_low"] or 0) > 0
    ]
    if not costs:
        return "No rework beyond noise shows after the cuts."
    return f"On average a cut was followed by {' and '.join(costs)} than came before it."


def window(report: Report) -> str:
    found, could_show = report.change.window, report.change.could_show
    if not found:
        return "There is no dated round to compare."
    length = "24 hours" if found.days == 1 else f"{found.days} days"
    before = (found.start - found.baseline_start).days
    compared = f"The {length} up to the newest round ({day(found.end)}), against the {before} days before."
    if could_show is None:
        return f"{compared} There are too few sessions on one side to test."
    if report.alarms:
        return compared
    size = count(min(100, max(1, round(100 * could_show))), "point")
    if could_show > MUST_SHOW:
        return f"{compared} With so few sessions, a drop of less than about {size} could well go unseen."
    return f"{compared} A drop of about {size} in all statements would have shown."


def change(row: Change) -> str:
    figures = f"{percent(row.figure('first'))} to {percent(row.figure('second'))}, {points(row.figure('change'))}"
    return f"{row.measure} {figures} {interval(row.figure('low'), row.figure('high'))}".rstrip()


def factor(name: str) -> str:
    return FACTORS.get(name) or name.replace("_", " ")


def loss(row: Loss, quote: Quote = one_line) -> str:
    confirmed = f"; the judge ({quote(row.judge)}) found it lost" if row.judge else ""
    return f"{_ROLES.get(row.role, row.role).capitalize()}, by the {row.speaker}{confirmed}"


def day(time: date) -> str:
    return f"{time.day} {time:%b %Y}"
