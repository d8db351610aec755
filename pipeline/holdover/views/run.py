"""What a run or a repair did, for a terminal."""

from holdover.batch.repair import Repair
from holdover.batch.runs import Run
from holdover.views.text import count, one_line, safe

_VERSIONS_SHOWN = 5


def run_text(run: Run) -> str:
    lines = [
        f"{count(run.files, 'file')}, {run.files_read:,} new or changed; "
        f"{run.damaged:,} damaged, {run.skipped:,} skipped, {run.failed:,} failed. "
        f"{count(run.sessions, 'session')}, {run.new_sessions:,} new."
    ]
    if run.missing:
        lines.append(f"{count(run.missing, 'named path')} could not be found.")
    if run.unchecked:
        versions = [safe(one_line(version, 60)) for version in run.unchecked_versions]
        listed = ", ".join(versions[:_VERSIONS_SHOWN]) + " and more" * (len(versions) > _VERSIONS_SHOWN)
        lines.append(
            f"{count(run.unchecked, 'file')} of a newer harness than holdover has checked ({listed}), with records "
            "that it does not know. Their results may be incomplete."
        )
    return "\n".join(lines)


def repair_text(repair: Repair) -> str:
    holds = f"{count(repair.sessions, 'session')} and {count(repair.rounds, 'round')}"
    if not repair.repaired:
        return f"The store is whole, with {holds}."
    start = "No commit was whole" if repair.commit is None else f"The newest whole commit was {repair.commit}"
    lines = [f"{start}. The store now has {holds}."]
    if repair.saved_sessions or repair.saved_paid_rows:
        saved = f"{count(repair.saved_sessions, 'session')} and {count(repair.saved_paid_rows, 'paid row')}"
        lines.append(f"Saved from other files: {saved}. The next run reads again the logs that still exist.")
    if repair.set_aside:
        lines.append(f"The files that the store no longer uses are in {repair.set_aside}. Remove it when all is well.")
    return "\n".join(lines)
