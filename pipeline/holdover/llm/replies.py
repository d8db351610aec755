"""What counts as a model's reply: only what it said to the end, after reading all that it was sent."""

import re
from typing import NamedTuple

import polars as pl

from holdover.text.tokens import estimated_tokens


class Reply(NamedTuple):
    text: str


class Failure(NamedTuple):
    cause: str
    # Every other call would fail the same way, as with a wrong key.
    fatal: bool = False


class Completion(NamedTuple):
    """What either API answered."""

    text: str
    # Empty if the server does not say.
    stop: str
    # Each tool that it asked for, with the arguments as JSON.
    tools: tuple[tuple[str, str], ...] = ()
    # Cached ones too. 0 if the server does not say.
    tokens_read: int = 0


# Servers that copy OpenAI's API have their own words for the first.
_NORMAL_STOPS = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_TOOL_STOPS = ("tool_calls", "tool_use")
_CAUSES: dict[str, str] = {
    **dict.fromkeys(("length", "max_tokens"), "cut off at the limit of tokens; raise --max-tokens"),
    **dict.fromkeys(("refusal", "content_filter"), "the model refused"),
    **dict.fromkeys(_TOOL_STOPS, "the model asked for a tool"),
    "model_context_window_exceeded": "cut off, as the model's context window was full",
    "": "the server did not say that the reply was finished",
}

# A tag in mid-sentence is one that the reply talks about.
_THOUGHT = re.compile(r"^[ \t]*<(think|thinking)>.*?(?:(</\1>)\s*|\Z)", re.DOTALL | re.MULTILINE)
# Some chat templates put the opening tag in the prompt.
_END_OF_THOUGHT = re.compile(r"(?<![` ])</think>\s*| </think>[ \t]*(?:\n\s*|\Z)")

# Tokenisers seldom join two of these into one token, however well they pack spaces and repeated signs.
_PIECE = r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,4}|[\p{L}\p{M}]+|\p{N}+|[^\w\s]+(?:\s|$)"
_SLACK_SHARE, _SLACK_TOKENS = 0.8, 100
_USUAL_WINDOWS = {(1 << power) - less for power in range(11, 19) for less in (0, 1)}


def to_reply(completion: Completion, sent: str, tool_requests: bool) -> Reply | Failure:
    stop = "tool_use" if completion.tools and completion.stop in _NORMAL_STOPS else completion.stop
    if stop not in _NORMAL_STOPS and not (tool_requests and stop in _TOOL_STOPS):
        return Failure(_CAUSES.get(stop) or f"the reply did not end normally ({stop!s:.40})")
    if was_cut(sent, completion.tokens_read):
        return Failure(f"the server cut the input, and read {completion.tokens_read} tokens; enlarge its context")
    reply = without_reasoning(completion.text)
    if isinstance(reply, Failure) or not completion.tools:
        return reply
    asked = (f"[asks for tool {name}: {arguments}]" for name, arguments in completion.tools)
    return Reply("\n".join(filter(None, (reply.text, *asked))))


def without_reasoning(text: str) -> Reply | Failure:
    if (end := _END_OF_THOUGHT.search(text)) and "<think>" not in text[: end.start()]:
        text = text[end.end() :]
    if not all(thought[2] for thought in _THOUGHT.finditer(text)):
        return Failure("the reply ended in the middle of the model's reasoning")
    # JSON can carry half an emoji, which Arrow refuses.
    return Reply(_THOUGHT.sub("", text).encode(errors="replace").decode())


def was_cut(sent: str, tokens_read: int) -> bool:
    """Whether the server read far less than it was sent. Ollama drops what does not fit, and answers as if all did."""
    if not tokens_read:
        return False
    if tokens_read in _USUAL_WINDOWS and estimated_tokens(sent) > 1.1 * tokens_read:
        return True
    fewest: int = pl.Series([sent]).str.count_matches(_PIECE).item()
    return tokens_read < _SLACK_SHARE * fewest - _SLACK_TOKENS
