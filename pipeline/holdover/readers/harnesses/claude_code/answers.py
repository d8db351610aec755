"""Finds the words that Claude Code logs inside a tool's result: answers, refusals and approved plans."""

import re
from collections.abc import Iterator
from typing import Any

from holdover.readers import origin
from holdover.readers.harnesses.claude_code.records import ToolUseResult
from holdover.readers.origin import Said

_REFUSALS = ("The user doesn't want to ", "Permission for this tool use was denied", "User rejected tool use")
_SAID = re.compile(r"[^\n]*the user said:\s*(.*?)(?:\n\nNote: The user's next message.*)?", re.DOTALL)
# Choosing "Chat about this" refuses a question with these words, and lists what had been answered by then.
_CLARIFY = ("The user wants to clarify these questions", "The user has indicated they have provided enough answers")
_LISTED = re.compile(r'^- "(.*)"\n\s+Answer: (.*)(?:\n\s+User notes: (.*))?', re.MULTILINE)
_ANSWER_END = r'"(?=, "|\. [A-Z][^"]*\Z|\.?\s*\Z| user notes: | selected preview:)'
_NO_ANSWERS = ("[No preference]", "(No answer provided)", "(notes only)")


def is_refusal(output: str) -> bool:
    return output.startswith(_REFUSALS)


def in_refusal(arguments: dict[str, Any], output: str) -> Iterator[Said]:
    if not (said := _SAID.fullmatch(output)):
        return
    if not said[1].startswith(_CLARIFY):
        yield Said("user", origin.typed(said[1]), "refusal")
        return
    options = origin.options_by_question(arguments)
    for question, answer, notes in _LISTED.findall(said[1]):
        yield origin.answer(question, answer, options.get(question, ()))
        yield Said("user", notes, "answer", question)


def in_answer(arguments: dict[str, Any], output: str, result: ToolUseResult) -> Iterator[Said]:
    if result.afk_timeout_ms is not None:
        # The dialog closed by itself, on whatever was highlighted.
        return
    options = origin.options_by_question({"questions": result.questions}) or origin.options_by_question(arguments)
    answers = result.answers if isinstance(result.answers, dict) else dict(_quoted_answers(output, list(options)))
    annotations = result.annotations if isinstance(result.annotations, dict) else {}
    for question in answers | annotations:
        noted = annotations[question] if isinstance(annotations.get(question), dict) else {}
        answer = answers.get(question)
        if answer and answer not in _NO_ANSWERS and not noted.get("unanswered"):
            yield origin.answer(question, answer, options.get(question, ()))
        yield Said("user", str(noted.get("notes") or ""), "answer", question)
    if isinstance(result.response, str):
        yield Said("user", result.response, "answer", "\n".join(options) or None)


def _quoted_answers(output: str, questions: list[str]) -> Iterator[tuple[str, str]]:
    """Some logs have no structured result, only the text that the model got."""
    for question in questions:
        if found := re.search(rf'"{re.escape(question)}"="(.*?){_ANSWER_END}', output, re.DOTALL):
            yield question, found[1]


def in_approval(arguments: dict[str, Any], output: str, result: ToolUseResult) -> Iterator[Said]:
    # A subagent's plan goes to the agent that leads it, and the result then says so.
    if output.startswith("User has approved"):
        echoed = output.partition("\n## Approved Plan")[2].partition("\n")[2]
        plan = result.plan or echoed or arguments.get("plan")
        yield Said("assistant", plan if isinstance(plan, str) else "", "plan")
