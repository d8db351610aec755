"""Options that several commands share."""

import json
import sys
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import click

from holdover.cli.output import warn
from holdover.errors import UsageError
from holdover.settings import EXTRACTORS, STORE_HELP

if TYPE_CHECKING:
    from holdover.llm import Model
    from holdover.session.framed import FramedSession

F = TypeVar("F", bound=Callable[..., Any])

store = click.option("--store", metavar="DIR", help=STORE_HELP)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
redact = click.option("--redact", is_flag=True, help="Mask secrets, addresses, home folders and the repository's name.")


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _read_cue_words(context: click.Context, parameter: click.Parameter, path: str | None) -> Any:
    if path is None:
        return None
    try:
        with open(path, "rb") as stream:
            cues = json.load(stream)
    except (OSError, ValueError) as error:
        raise click.BadParameter(f"{path}: {error}") from None
    if not isinstance(cues, dict):
        raise click.BadParameter(f'{path}: expected an object such as {{"reason": ["weil"]}}')
    return cues


period: Callable[[Any], Any] = together(
    click.option("--since", metavar="WHEN", help="Only rounds from this day or time (UTC) on; 7d is seven days ago."),
    click.option("--until", metavar="WHEN", help="Only rounds up to this day or time, inclusive."),
)

# Each arrives as a keyword named after its field of Settings, and is None unless the user gave it.
method: Callable[[Any], Any] = together(
    click.option("--extractor", type=click.Choice(EXTRACTORS), help="How statements are found. Default: learned."),
    click.option("--threshold", type=float, help="The Jaccard overlap from which a statement is quoted. Default: 0.6."),
    click.option("--thinking/--no-thinking", default=None, help="Also read reasoning text, where logs have it."),
    click.option("--language", metavar="CODE", help="Read this language (de, ja, ...) with --cue-words."),
    click.option("--cue-words", metavar="FILE", callback=_read_cue_words, help="JSON: each class's cue words."),
)

one_session: Callable[[Any], Any] = together(
    click.argument("target", metavar="[ID|PATH]", required=False),
    click.option(
        "--last",
        "--current",
        "last",
        is_flag=True,
        help="The newest session of this folder's project, else the newest anywhere.",
    ),
)


# Each arrives as a keyword named after its field of Model, and is None unless the user gave it.
model: Callable[[Any], Any] = together(
    click.option("--command", metavar="CMD", help="A shell command: text on stdin, the reply on stdout."),
    click.option("--endpoint", metavar="URL", help="An OpenAI-compatible or Anthropic endpoint."),
    click.option("--model", metavar="NAME", help="The endpoint's model."),
    click.option("--api", type=click.Choice(["openai", "anthropic"]), help="Default: told from the URL."),
    click.option("--api-key-env", metavar="NAME", help="The key's variable. Default: the provider's own, if any."),
    click.option("--max-tokens", type=click.IntRange(1), help="The longest reply to ask an endpoint for."),
    click.option("--timeout", type=click.FloatRange(0, min_open=True), help="Seconds for each call. Default: 300."),
    click.option("--retries", type=click.IntRange(0), help="For an endpoint's passing errors. Default: 4."),
    click.option("--concurrency", type=click.IntRange(1), help="Calls at a time. Default: 4."),
)


# What of a log goes to a model or into an export. Both keywords are for `privacy.masking.for_model`.
sending: Callable[[Any], Any] = together(
    click.option(
        "--redact", is_flag=True, help="Mask addresses, home folders and repository names too, not only secrets."
    ),
    click.option("--send-secrets", is_flag=True, help="Do not mask the log's secrets in what the model is given."),
)


def take_model(options: dict[str, Any]) -> "Model":
    """Take what `model` adds out of a command's keywords."""
    from holdover.llm import Model

    return Model(**given({field.name: options.pop(field.name, None) for field in fields(Model)}))


def read_text(path: str) -> str:
    """A file that the user wrote, in any of the encodings that logs may have. `-` is stdin."""
    from holdover.readers.decoding.streams import read_text

    return sys.stdin.buffer.read().decode("utf-8-sig", "replace") if path == "-" else read_text(path)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def find(target: str | None, last: bool, *, redact: bool = False, keep_tool_text: bool = False) -> "FramedSession":
    """The session that `one_session` names. Says how it was chosen, and what is damaged."""
    from holdover.readers.locate import find_session
    from holdover.session.framed import framed

    if target and last:
        raise UsageError("give a session or --last, not both")
    found = find_session(target, keep_tool_text=keep_tool_text)
    remarks = found.remarks
    if redact and remarks:
        from holdover.privacy.masking import redact_texts, repository_names

        remarks = redact_texts(remarks, repository_names([found.session.project]))
    for remark in remarks:
        warn(remark)
    return framed(found)
