"""Joins the report's figures to their evidence: examples, and a page for each round that it names."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl
from xxhash import xxh3_64_hexdigest

from holdover.fleet import rates
from holdover.fleet.nightly import Loss, LostDetail, Report, Request, nightly
from holdover.fleet.redacted import fleet_projects, names_in, redact_for_fleet
from holdover.fleet.worst import recent_rounds
from holdover.privacy.masking import redact
from holdover.session.view import SessionView, masked, of_round, stored_rows, view
from holdover.store.tables import Tables
from holdover.views.report import examples
from holdover.views.round_page import OF_A_REPORT

PAGES = "report-rounds"
_TEXTS = ("text", "question", "tool", "target", "error", "tasks")


class Evidenced(NamedTuple):
    report: Report
    # By their paths, relative to the report.
    pages: dict[str, SessionView]


def report_with_evidence(store: Tables, request: Request) -> Evidenced:
    rounds = rates.select_rounds(store, request.since, request.until)
    report = nightly(store, rounds, request)
    judge, whys = report.audit.judge if report.audit else None, report.kept_what_lost_why
    whys.examples = examples.unrefuted(store, judge, examples.telling_whys(whys.examples))
    report.recurring = examples.unrefuted(store, judge, report.recurring)
    worst = [row.round_id for row in report.worst_rounds if row.round_id]
    if not worst:
        return Evidenced(redact_for_fleet(store, report) if report.redacted else report, {})

    searched = examples.rounds_to_search(store, recent_rounds(rates.own_work(rounds)), judge, worst)
    quoted = _rounds_of(store, [one.address for one in whys.examples] + [one.address for one in report.recurring])
    named = rounds.filter(pl.col("round_id").is_in([*worst, *searched, *quoted.values()]))
    stored = stored_rows(store, named)
    rows = {round_id: of_round(stored, round_id) for round_id in sorted(named["round_id"])}
    said, details = examples.candidates(store, [rows[round_id] for round_id in searched], judge)
    views = {round_id: view(theirs, store, judge) for round_id, theirs in rows.items()}
    if report.redacted:
        # A session may name any repository of the fleet.
        names = names_in(fleet_projects(store), pl.concat(stored.events[name] for name in _TEXTS))
        views = dict(zip(views, masked(list(views.values()), stored.events, names), strict=True))
        said, details = (_as_the_pages_show(losses, views, names) for losses in (said, details))
    said, details = examples.best(said, examples.LOSSES), examples.best(details, examples.OTHERS)

    report.lost = msgspec.convert(said.select(Loss.__struct_fields__).to_dicts(), list[Loss])
    report.lost_details = [
        LostDetail(kind, text, address, f"{_path(round_id)}#{anchor}")
        for kind, text, address, round_id, anchor in details["kind", "text", "address", "round_id", "anchor"].rows()
    ]
    for row in report.worst_rounds:
        row.page = row.round_id and _path(row.round_id)
    if report.redacted:
        report = redact_for_fleet(store, report)
    quoted |= dict(said["address", "round_id"].rows())
    report.links = {address: f"{_path(round_id)}#{_item_id(address)}" for address, round_id in quoted.items()}
    linked = {*worst, *quoted.values(), *details["round_id"]}
    return Evidenced(report, {_path(round_id): page for round_id, page in views.items() if round_id in linked})


def earlier_pages(folder: Path) -> Iterator[Path]:
    """The round pages that reports wrote here. Each has both the name and the mark of one: no file of a user's does."""
    for path in (folder / PAGES).glob(f"{'[0-9a-f]' * 16}.html"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as page:
                is_ours = OF_A_REPORT.encode() in page.read(500)
            if is_ours:
                yield path


def _path(round_id: str) -> str:
    return f"{PAGES}/{xxh3_64_hexdigest(round_id.encode())}.html"


def _item_id(address: str) -> str:
    return address.rpartition("/")[2].partition("~")[0]


def _rounds_of(store: Tables, addresses: list[str]) -> dict[str, str]:
    """The id of the round that cut each statement."""
    sessions = store.scan("sessions").filter(pl.col("store_id").is_in([one.rsplit("/", 2)[0] for one in addresses]))
    found = store.scan_around("statements", sessions.collect()).filter(pl.col("address").is_in(addresses))
    return dict(found.select("address", "round_id").sort("address").collect().rows())


def _as_the_pages_show(losses: pl.DataFrame, views: dict[str, SessionView], names: list[str]) -> pl.DataFrame:
    """Only what the masked pages have word for word, as a secret may be known by nothing but its surroundings."""
    losses = losses.with_columns(redact(pl.col(name), names) for name in ("text", "lead", "passage"))
    texts = {
        round_id: "\n".join([*page.entries["text"].drop_nulls(), *page.entries["question"].drop_nulls()])
        + str(page.rounds["summary"].item())
        for round_id, page in views.items()
    }

    def shown(column: str) -> pl.Expr:
        is_shown = [bool(text) and text in texts[round_id] for text, round_id in losses[column, "round_id"].rows()]
        return pl.when(pl.Series(is_shown, dtype=pl.Boolean)).then(column)

    withheld = pl.col("passage").is_not_null() & shown("passage").is_null()
    passage = pl.when(withheld).then(pl.lit("[masked]")).otherwise("passage")
    return losses.with_columns(shown("text"), shown("lead"), passage=passage).drop_nulls("text")
