"""The Python API. What `holdover` exports from here is public; every other module may change."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import polars as pl

from holdover.batch.demo import run_demo
from holdover.batch.job import Job, run_job
from holdover.errors import HoldoverError as HoldoverError
from holdover.errors import UsageError
from holdover.experiments.shortlist import judge_of
from holdover.fleet import chance, rates, recurring, why
from holdover.fleet.details import detail_floor, detail_groups, detail_rates
from holdover.fleet.factors import rank_factors
from holdover.fleet.rates import When
from holdover.fleet.rework import rework_rates
from holdover.llm import Model
from holdover.readers.locate import find_session
from holdover.session import forgotten as _forgotten
from holdover.session.carry_over import from_log, from_messages
from holdover.session.framed import FramedSession, framed
from holdover.session.scored import score_session
from holdover.settings import DEFAULT_LIMIT, RATES_OF, Settings, check_choice
from holdover.store.tables import Tables, read_store
from holdover.views.text import as_builtins

Path = str | os.PathLike[str]
P = ParamSpec("P")
T = TypeVar("T")


def _table(name: str) -> Any:
    return property(lambda store: store.table(name), doc=f"The `{name}` table, as a LazyFrame.")


def _from_one_commit(question: Callable[Concatenate["Store", P], T]) -> Callable[Concatenate["Store", P], T]:
    """So that a run which commits meanwhile neither breaks an answer nor shows in a part of it."""

    @wraps(question)
    def answer(store: "Store", /, *args: P.args, **kwargs: P.kwargs) -> T:
        def ask(tables: Tables) -> T:
            pinned = copy(store)
            pinned._tables = tables
            return question(pinned, *args, **kwargs)

        return read_store(store._tables, ask)

    return answer


class Store:
    """A store's tables as LazyFrames, and the questions that are asked of it most. Get one from `holdover.open`."""

    sources: pl.LazyFrame = _table("sources")
    sessions: pl.LazyFrame = _table("sessions")
    events: pl.LazyFrame = _table("events")
    rounds: pl.LazyFrame = _table("rounds")
    statements: pl.LazyFrame = _table("statements")
    fates: pl.LazyFrame = _table("fates")
    details: pl.LazyFrame = _table("details")
    labels: pl.LazyFrame = _table("labels")
    runs: pl.LazyFrame = _table("runs")

    def __init__(self, store: Path | None = None) -> None:
        self._tables = Tables(store)

    def __repr__(self) -> str:
        return f"holdover.open({self.path!r})"

    @property
    def path(self) -> str:
        return self._tables.path

    def table(self, name: str) -> pl.LazyFrame:
        """Any table by its name."""
        return self._tables.scan(name)

    def to_arrow(self, name: str) -> Any:
        """A table's committed files as a `pyarrow.dataset.Dataset`, for pandas and DuckDB."""
        return self._tables.to_arrow(name)

    @_from_one_commit
    def rates(
        self,
        by: str | Sequence[str] | None = None,
        *,
        of: str = "statements",
        since: When = None,
        until: When = None,
        judge: str | None = None,
    ) -> pl.DataFrame:
        """Survival for each group, with 95% intervals, as `holdover rates` gives it.

        Statements are grouped by class unless `by` says otherwise, and `of="details"` always by kind.
        """
        check_choice("of", of, RATES_OF)
        if of == "statements":
            return rates.rates(self._tables, "class" if by is None else by, since, until, judge)
        rounds = rates.select_rounds(self._tables, since, until)
        return detail_rates(self._tables, rounds, detail_groups(by or (), rounds))

    @_from_one_commit
    def gap(
        self, by: str | Sequence[str] = (), *, since: When = None, until: When = None, judge: str | None = None
    ) -> pl.DataFrame:
        """Decisions' rates minus reasons', with intervals."""
        return rates.gap_of(self._tables, rates.select_rounds(self._tables, since, until), by, judge)

    @_from_one_commit
    def rework(self, by: str | Sequence[str] = (), *, since: When = None, until: When = None) -> pl.DataFrame:
        """Files read and failed commands run again, after a cut and before it, and the excess with its interval."""
        return rework_rates(rates.select_rounds(self._tables, since, until), by)

    @_from_one_commit
    def chance_floor(self, *, of: str = "statements", since: When = None, until: When = None) -> pl.DataFrame:
        """Each class's or kind's rates against other sessions' summaries: what chance alone would score."""
        check_choice("of", of, RATES_OF)
        return (chance.chance_floor if of == "statements" else detail_floor)(self._tables, self._rounds(since, until))

    @_from_one_commit
    def kept_what_lost_why(self, limit: int = 10, *, since: When = None, until: When = None) -> dict[str, Any]:
        """How many choices a summary kept without their reason, and the surest `examples`."""
        return dict(as_builtins(why.kept_what_lost_why(self._tables, self._rounds(since, until), limit)))

    @_from_one_commit
    def recurring_losses(self, limit: int = 20, *, since: When = None, until: When = None) -> pl.DataFrame:
        """Like statements that several sessions lost, among the newest rounds."""
        return recurring.recurring_losses(self._tables, self._rounds(since, until), limit)

    @_from_one_commit
    def factors(self, *, since: When = None, until: When = None) -> pl.DataFrame:
        """What goes with loss: each factor's lowest and highest value, and their difference with an interval."""
        return rank_factors(self._tables, self._rounds(since, until))

    def _rounds(self, since: When, until: When) -> pl.DataFrame:
        return rates.own_work(rates.select_rounds(self._tables, since, until))

    def calibrate(
        self,
        judge: str | Callable[[str], str] | None = None,
        *,
        budget: int = 100,
        dry_run: bool = False,
        summariser: str | Sequence[str] = (),
        more: bool = False,
        seed: int = 0,
        since: When = None,
        until: When = None,
        redact: bool = False,
        send_secrets: bool = False,
        **model: Any,
    ) -> dict[str, Any]:
        """Have a judge label a sample, as `holdover calibrate --json` does.

        The judge is a shell command, a function from prompt to reply, or `endpoint=` with `model=`.
        """
        from holdover.experiments.audit import Audit, audit, forecast

        names = [summariser] if isinstance(summariser, str) else summariser
        job = Audit(self._tables, names, budget, seed, since, until, more, redact, send_secrets, warn=_warn)
        return dict(as_builtins((forecast if dry_run else audit)(job, _model(judge, model))))

    @_from_one_commit
    def compare(
        self,
        first: str,
        second: str,
        *more: str,
        by: str | None = None,
        since: When = None,
        until: When = None,
        limit: int = 10,
        max_length_ratio: float | None = None,
        gate: bool = False,
    ) -> dict[str, Any]:
        """What `holdover compare --json` prints: two cohorts of the column `by`, or without it several summarisers."""
        from holdover.fleet.compare import compare

        names = (first, second, *more)
        return dict(as_builtins(compare(self._tables, names, by, since, until, limit, max_length_ratio, gate)))

    def resummarise(
        self,
        name: str,
        command: str | Callable[[str], str] | None = None,
        *,
        endpoint: str | None = None,
        model: str | None = None,
        api: str | None = None,
        api_key_env: str | None = None,
        max_tokens: int | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        concurrency: int | None = None,
        prompt: str | None = None,
        export: Path | None = None,
        source: Path | None = None,
        sample: int | None = None,
        seed: int = 0,
        held_out: str | None = None,
        since: When = None,
        until: When = None,
        chain: bool = False,
        cut_every: int | None = None,
        carry_over: int | None = None,
        redact: bool = False,
        send_secrets: bool = False,
        workers: int | None = None,
        engine: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """What `holdover resummarise NAME` does and prints, with `source` for `--from`.

        `command` is a shell command, or a function from the text to its summary. A function is called from one thread,
        unless `concurrency` allows more.
        """
        from holdover.experiments.resummarise import Resummarising, resummarise
        from holdover.llm import Model

        named: dict[str, Any] = {"function" if callable(command) else "command": command, "endpoint": endpoint}
        named |= {"model": model, "api": api, "api_key_env": api_key_env, "max_tokens": max_tokens, "timeout": timeout}
        named |= {"retries": retries, "concurrency": 1 if concurrency is None and callable(command) else concurrency}
        summariser = Model(**{key: value for key, value in named.items() if value is not None})
        job = Resummarising(
            self._tables,
            name,
            sample=sample,
            seed=seed,
            held_out=held_out,
            since=since,
            until=until,
            chain=chain,
            cut_every=cut_every,
            carry_over=carry_over,
            redact=redact,
            send_secrets=send_secrets,
            workers=workers,
            engine=engine,
            replace=replace,
            dry_run=dry_run,
            warn=_warn,
        )
        export, source = (None if path is None else os.fspath(path) for path in (export, source))
        return dict(as_builtins(resummarise(job, summariser, prompt, export, source)))


def open(store: Path | None = None) -> Store:
    """Open a store: this one, else $HOLDOVER_STORE, else data/store."""
    return Store(store)


def run(
    paths: Path | Iterable[Path] | None = None,
    store: Path | None = None,
    *,
    extractor: str | None = None,
    threshold: float | None = None,
    candidates: str | None = None,
    thinking: bool | None = None,
    language: str | None = None,
    cue_words: dict[str, list[str]] | None = None,
    redact: bool | None = None,
    rescore: bool = False,
    tags: Mapping[str, str] | None = None,
    workers: int | None = None,
    engine: str = "local",
) -> Store:
    """Read logs into a store, as `holdover run` does, and open it. Settings left as None are the store's."""
    named: dict[str, Any] = {
        "extractor": extractor,
        "threshold": threshold,
        "candidates": candidates,
        "thinking": thinking,
    }
    named |= {"language": language, "cue_words": cue_words, "redact": redact}
    chosen = {name: value for name, value in named.items() if value is not None}
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())
    if paths is not None and not listed and not rescore:
        # A glob that matched nothing must not turn into this machine's own logs.
        raise UsageError("the list of paths is empty; leave it out to read the harnesses' usual folders")
    run_job(Job(listed, store, chosen, rescore, tags or {}, workers, engine, _warn))
    return Store(store)


def demo(folder: Path | None = None) -> Store:
    """The store of the invented sample fleet, made in this folder or in a new temporary one."""
    from holdover.experiments.audit.demo import audit_demo

    store = run_demo(folder, _warn)
    audit_demo(store)
    return Store(store)


def forgotten(
    path: Path | None = None,
    *,
    classes: str | Sequence[str] = (),
    kinds: str | Sequence[str] = (),
    round: int | None = None,
    limit: int = DEFAULT_LIMIT,
    extractor: str = "learned",
    survival: str = "quoted",
    order: str = "worth",
    redact: bool = False,
    judge: str | Callable[[str], str] | None = None,
    send_secrets: bool = False,
    **model: Any,
) -> dict[str, Any]:
    """What `holdover session forgotten --json` prints, for a path, a session's id, or with neither the last session.

    A `judge` (a shell command or a function), or `endpoint` and `model`, checks the shortlist.
    """
    question, settings = _forgotten.Question(classes, round, limit, survival, order, redact, kinds), Settings(extractor)
    found = _find(path, redact)
    checker = judge_of(_model(judge, model), found, redact=redact, send_secrets=send_secrets)
    return dict(as_builtins(_forgotten.forgotten(score_session(found, settings), question, checker)))


def carry_over(
    log_or_messages: Path | Iterable[Any], summary: str | None = None, max_chars: int = 6000, *, redact: bool = False
) -> str:
    """What is most worth having that the summary lacks, as text to put after it. Empty if there is nothing.

    Give the chat messages that the summary replaces, or a log's path or a session's id.
    """
    if isinstance(log_or_messages, str | os.PathLike):
        return from_log(_find(log_or_messages, redact), summary, max_chars, redact=redact)
    return from_messages(log_or_messages, summary, max_chars, redact=redact)


def _find(path: Path | None, redact: bool) -> FramedSession:
    session = framed(found := find_session(path))
    for remark in session.redact(found.remarks) if redact else found.remarks:
        _warn(remark)
    return session


def _model(given: str | Callable[[str], str] | None, options: dict[str, Any]) -> Model:
    return Model(function=given, **options) if callable(given) else Model(given, **options)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
