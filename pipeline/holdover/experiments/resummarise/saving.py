"""Which name new summaries go under. One name never mixes two recipes, and nothing that was paid for is lost.

A replacement is made as NAME@new. Only when it is whole does it take the name, and the old results become NAME@1.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from holdover import schema
from holdover.batch import summaries as results
from holdover.batch.job import Job, upgrade
from holdover.errors import UsageError
from holdover.experiments.resummarise.job import Counts, Resummarising
from holdover.experiments.resummarise.summary import Summary
from holdover.store.draft import open_draft

# Summaries cost money, so they are saved this often, or as soon as this much is waiting.
SAVE_SECONDS, SAVE_CHARS, _SAVE_ROUNDS = 10.0, 8 << 20, 2000
IMPORTED = "imported"
_COLUMNS = {name: schema.SUMMARIES.schema.get(name, pl.Boolean) for name in Summary._fields}


class Saving:
    def __init__(self, job: Resummarising, recipe: str | None) -> None:
        """With no recipe, as in a dry run that names no model, any earlier one will do."""
        self._job, self._recipe = job, recipe
        self._replaced = self._rows(job.name).filter(status="scored")["round_id"]
        self.name = f"{job.name}@new" if job.replace and len(self._replaced) else job.name
        rows = self._rows(self.name)
        self._is_other = recipe is not None and (rows["recipe"] != recipe).any()
        if self._is_other and not job.replace and len(self._replaced):
            raise UsageError(
                f"{job.name!r} was made by another command, model, prompt or kind of span; use a new name, or --replace"
            )
        # Nothing shows whether two files come from one summariser, so a replacement from a file starts afresh.
        self._is_other |= job.replace and recipe == IMPORTED and rows.height > 0
        self.done = rows.filter(pl.col("status") == "scored", not self._is_other)["round_id"]
        if not job.dry_run:
            # Before any summary is asked for, so that a failure here loses none.
            with open_draft(job.store.path, job.warn) as draft:
                upgrade(draft, Job(warn=job.warn))

    def _rows(self, name: str) -> pl.DataFrame:
        own = self._job.store.scan("summaries").filter(summariser=name)
        return own.select("round_id", "status", "recipe").collect()

    def start(self, cuts: pl.DataFrame) -> None:
        """Make way for the first summary."""
        job = self._job
        if self._is_other:
            with open_draft(job.store.path, job.warn) as draft:
                if aside := results.set_aside(draft, self.name):
                    job.warn(f"an earlier, unfinished replacement of {job.name!r} is kept as {aside!r}")
                draft.commit()
        save_cuts(job, cuts)

    @contextmanager
    def as_they_come(self, counts: Counts) -> Iterator[Callable[[Sequence[Summary]], None]]:
        """Gives a function that takes summaries. All that it took is saved by the end, after an error too."""
        waiting: list[Summary] = []
        chars, due = 0, time.monotonic() + SAVE_SECONDS

        def take(summaries: Sequence[Summary]) -> None:
            nonlocal chars, due
            for summary in summaries:
                counts.add_outcome(summary.detail)
                chars += len(summary.text or "")
            waiting.extend(summaries)
            if chars >= SAVE_CHARS or len(waiting) >= _SAVE_ROUNDS or time.monotonic() >= due:
                self._save(waiting)
                chars, due = 0, time.monotonic() + SAVE_SECONDS / 2

        try:
            yield take
        finally:
            self._save(waiting)
            counts.keep_common_failures()

    def _save(self, waiting: list[Summary]) -> None:
        job = self._job
        if waiting and not job.dry_run:
            rows = pl.DataFrame(waiting, _COLUMNS, orient="row").drop("fatal")
            with open_draft(job.store.path, job.warn) as draft:
                rivals = draft.scan("summaries").filter(pl.col("recipe") != self._recipe, summariser=self.name)
                if rivals.select(pl.len()).collect().item():
                    self.name = f"{job.name}@{self._recipe}"
                    job.warn(f"another run has taken the name {job.name!r}, so this one saves as {self.name!r}")
                results.add(draft, self.name, rows.with_columns(recipe=pl.lit(self._recipe), chained=job.chain))
                draft.commit()
        waiting.clear()

    def finish(self, asked: pl.Series, counts: Counts) -> None:
        """Give a replacement the name, if it has a summary for each round asked for that the old results have."""
        job = self._job
        if self.name != f"{job.name}@new" or job.dry_run:
            return
        made = self._rows(self.name).filter(status="scored")["round_id"]
        owed = self._replaced.filter(self._replaced.is_in(asked.implode()))
        if made.is_empty() or not owed.is_in(made.implode()).all():
            counts.unfinished_as = self.name
            return
        with open_draft(job.store.path, job.warn) as draft:
            counts.old_kept_as = results.set_aside(draft, job.name)
            results.rename(draft, self.name, job.name)
            draft.commit()


def save_cuts(job: Resummarising, cuts: pl.DataFrame) -> None:
    """Store those that are new, so that their spans stay the same however their sessions grow."""
    if cuts.is_empty():
        return
    with open_draft(job.store.path, job.warn) as draft:
        new = cuts.lazy().join(draft.scan("cuts"), on=["store_id", "cut_every", "round"], how="anti")
        if (rows := new.join(draft.scan("sessions"), on="store_id", how="semi").collect()).height:
            draft.append("cuts", rows)
            draft.commit()
