"""The user's own model: a command, an endpoint or a function. Nothing else in holdover calls a model."""

import inspect
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

from xxhash import xxh32_hexdigest

from holdover.errors import UsageError
from holdover.llm.replies import Failure, Reply

__all__ = ["Failure", "Model", "Reply", "as_one_text", "ask_all"]

T = TypeVar("T")


class Client(Protocol):
    def ask(self, text: str, instructions: str | None) -> Reply | Failure: ...

    def close(self) -> None:
        """Stop the calls that are under way."""


@dataclass(frozen=True)
class Model:
    """How to reach a model, and how hard to try."""

    command: str | None = None
    endpoint: str | None = None
    model: str | None = None
    api: str | None = None
    api_key_env: str | None = None
    max_tokens: int | None = None
    timeout: float = 300
    retries: int = 4
    concurrency: int = 4
    # It is given what a command would be, and is called from `concurrency` threads.
    function: Callable[[str], str] | None = None

    def __post_init__(self) -> None:
        if self.command and self.endpoint:
            raise UsageError("give --command or --endpoint, not both")
        if self.function is not None and (self.command or self.endpoint):
            raise UsageError("give a function, a command or an endpoint, not two of them")
        if self.endpoint and not self.model:
            raise UsageError("--endpoint needs --model")
        if self.api not in (None, "openai", "anthropic"):
            raise UsageError(f"the api is openai or anthropic, not {self.api!r}")
        if self.concurrency < 1:
            raise UsageError("the concurrency must be at least 1")

    @property
    def is_named(self) -> bool:
        return bool(self.command or self.endpoint) or self.function is not None

    @property
    def label(self) -> str:
        """A name that may be stored. A command line can hold a key, so only its digest shows."""
        if self.function is not None:
            return _function_label(self.function)
        return self.model or f"command {xxh32_hexdigest((self.command or '').encode())}"

    def connect(self, tool_requests: bool = False) -> Client:
        if self.function is not None:
            from holdover.llm.function import FunctionClient

            return FunctionClient(self.function)
        if self.command:
            from holdover.llm.command import CommandClient

            return CommandClient(self.command, self.timeout)
        if self.endpoint:
            from holdover.llm.endpoint import EndpointClient

            return EndpointClient(self, tool_requests)
        raise UsageError("name a model with --command CMD, or with --endpoint URL --model NAME")


def _function_label(function: Callable[[str], str]) -> str:
    """Its name, and a digest of its source where Python has that, so that an edited function counts as another."""
    name = getattr(function, "__name__", type(function).__name__)
    try:
        source = inspect.getsource(function).strip()
    except (OSError, TypeError):
        source = name
    return f"function {name} {xxh32_hexdigest(source.encode())}"


def as_one_text(text: str, instructions: str | None) -> str:
    return f"{instructions}\n\n{text}" if instructions else text


def ask_all(
    model: Model, items: Iterable[T], request: Callable[[T], tuple[str, str | None]], *, tool_requests: bool = False
) -> Generator[tuple[T, Reply | Failure]]:
    """Each item with its reply, as they come. Items are taken only as there is room, and none after a fatal failure.

    `request` gives an item's text and instructions. Log text in them comes from `privacy.masking.for_model`.
    A request for a tool is a failure, unless `tool_requests` has it written out as part of the reply.
    """
    client, waiting = model.connect(tool_requests), iter(items)
    running: dict[Future[Reply | Failure], T] = {}
    with ThreadPoolExecutor(model.concurrency) as pool:
        try:
            while True:
                for item in islice(waiting, model.concurrency - len(running)):
                    running[pool.submit(client.ask, *request(item))] = item
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = future.result()
                    if isinstance(result, Failure) and result.fatal:
                        waiting = iter(())
                    yield running.pop(future), result
        finally:
            client.close()
