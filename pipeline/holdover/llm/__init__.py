"""The user's own model, as a command or an endpoint. Nothing else in holdover calls a model or the network."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

from holdover.errors import UsageError

T = TypeVar("T")


class Reply(NamedTuple):
    text: str
    # The model stopped at its limit of tokens.
    cut_off: bool = False


class Failure(NamedTuple):
    cause: str
    # Every other call would fail the same way, as with a wrong key.
    fatal: bool = False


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

    def __post_init__(self) -> None:
        if self.command and self.endpoint:
            raise UsageError("give --command or --endpoint, not both")
        if self.endpoint and not self.model:
            raise UsageError("--endpoint needs --model")

    def connect(self) -> Client:
        if self.command:
            from holdover.llm.command import CommandClient

            return CommandClient(self.command, self.timeout)
        if self.endpoint:
            from holdover.llm.endpoint import EndpointClient

            return EndpointClient(self)
        raise UsageError("name a model with --command CMD, or with --endpoint URL --model NAME")


def ask_all(
    model: Model, items: Iterable[T], request: Callable[[T], tuple[str, str | None]]
) -> Generator[tuple[T, Reply | Failure]]:
    """Each item with its reply, as they come. Items are taken only as there is room, and none after a fatal failure."""
    client, waiting = model.connect(), iter(items)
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
