"""Each tool's reply: the same answer as the command line's, masked and then cut to size.

Only `verify` and `show` read tool text there. The others do without it here too, though the log's reading may have it.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from holdover.errors import HoldoverError
from holdover.mcp.callers import callers_session
from holdover.mcp.logs import Logs, Opened
from holdover.mcp.replies import (
    MAX_CLAIMS,
    MAX_NEARBY_CHARS,
    MAX_REPLY_CHARS,
    MAX_ROWS,
    MAX_TEXT_CHARS,
    Asked,
    compact,
    shortened,
)
from holdover.readers.locate import locate
from holdover.session.forgotten import Question, forgotten, prepare_forgotten
from holdover.session.handoff import Handoff, handoff
from holdover.session.read_back import read_back
from holdover.session.scored import ScoredSession
from holdover.session.sentences import prepare_search, search_dropped
from holdover.session.verify import prepare_verify, verify
from holdover.session.verify.claims import parse_claims
from holdover.views.handoff import handoff_text
from holdover.views.text import as_builtins


class Answers:
    def __init__(self, roots: Sequence[str], store: str | None) -> None:
        self._roots, self._store, self._logs = roots, store, Logs()

    def _open(self, asked: Asked, *, keep_tool_text: bool = False) -> Opened:
        if asked.session_id:
            place = locate(asked.session_id, self._roots, confined=True)
        else:
            place = callers_session(asked.client, asked.meta, self._roots, self._logs)
        log = self._logs.open(place, keep_tool_text=keep_tool_text)
        if log.is_first_question():
            _prepare(log)
        return log

    def forgotten(
        self, asked: Asked, round_: int | None, classes: Sequence[str], kinds: Sequence[str], limit: int
    ) -> Any:
        question, log = Question(classes, round_, limit, redact=asked.redact, kinds=kinds), self._open(asked)
        return log.answer(repr(question), lambda: _forgotten_in_brief(log.scored().without_tool_text(), question))

    def handoff(self, asked: Asked, max_lines: int) -> str:
        return handoff_text(_handoff(self._open(asked), asked.redact), max_lines)

    def search(self, asked: Asked, query: str, limit: int) -> Any:
        log = self._open(asked)

        def search() -> Any:
            answer = search_dropped(session := log.held().without_tool_text(), query, limit)
            return shortened(as_builtins(session.redact(answer) if asked.redact else answer), 600)

        return log.answer(("search", query, limit, asked.redact), search)

    def verify(self, asked: Asked, claims: list[str] | str) -> Any:
        listed = parse_claims(claims if isinstance(claims, str) else json.dumps(claims))
        if len(listed) > MAX_CLAIMS:
            raise HoldoverError(f"give at most {MAX_CLAIMS} claims at a time")
        log = self._open(asked, keep_tool_text=True)
        answer = log.answer(("verify", *listed, asked.redact), lambda: verify(log.held(), listed, asked.redact))
        return shortened(as_builtins(answer), 400)

    def show(self, address: str, context: int, offset: int, redact: bool) -> Any:
        store, roots, read = self._store, self._roots, self._logs.read
        item = as_builtins(
            read_back(address, store=store, roots=roots, context=context, redact=redact, confined=True, read=read)
        )
        if item["status"] == "found":
            end = offset + MAX_TEXT_CHARS
            item |= {"text": item["text"][offset:end], "next_offset": end if end < len(item["text"]) else None}
            item |= {key: shortened(item[key], MAX_NEARBY_CHARS) for key in ("before", "after")}
        return shortened(item, MAX_TEXT_CHARS)

    def rates(
        self, by: str | None, of: str, since: str | None, until: str | None, judge: str | None, redact: bool
    ) -> Any:
        from holdover.fleet.details import detail_groups, detail_overview
        from holdover.fleet.overview import overview
        from holdover.fleet.rates import select_rounds
        from holdover.fleet.redacted import redact_for_fleet
        from holdover.store.tables import Tables

        tables = Tables(self._store)
        if of == "details":
            rounds = select_rounds(tables, since, until)
            found = as_builtins(detail_overview(tables, rounds, detail_groups(by or (), rounds)))
            found["rework"] = found["rework"][:MAX_ROWS]
        else:
            found = as_builtins(overview(tables, "class" if by is None else by, since, until, judge=judge))
        found |= {"rates": found["rates"][:MAX_ROWS], "truncated": len(found["rates"]) > MAX_ROWS}
        return redact_for_fleet(tables, found) if redact else found


def _handoff(log: Opened, redact: bool) -> Handoff:
    return log.answer(("handoff", redact), lambda: handoff(log.held(pending=True).without_tool_text(), redact))


def _prepare(log: Opened) -> None:
    """All that no argument bears on, for every tool, so that an agent waits once. Most of it they have in common.

    A log that has since grown gets only what its tool needs, as a running agent's log grows with every call.
    """
    _handoff(log, redact=True)
    prepare_forgotten(log.scored())
    prepare_search(log.scored())
    prepare_verify(log.scored())


def _forgotten_in_brief(session: ScoredSession, question: Question) -> Any:
    """With what an agent should read first at the top, and its lists shortened until it fits."""
    while True:
        answer = shortened(as_builtins(forgotten(session, question)), MAX_TEXT_CHARS)
        if question.limit == 1 or (size := len(compact(answer))) <= MAX_REPLY_CHARS:
            return {key: answer[key] for key in ("receipt", "headline", "shortlist", "details")} | answer
        longest = max(len(answer[key]) for key in ("forgotten", "faded", "unverifiable", "shortlist", "details"))
        question = replace(question, limit=max(1, int(longest * 0.9 * MAX_REPLY_CHARS / size)))
