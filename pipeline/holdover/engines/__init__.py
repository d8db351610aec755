"""Engines run a function over tasks, and know nothing of the work."""

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeVar

from holdover.errors import UsageError

ENGINES = ("local", "ray")

T = TypeVar("T")
R = TypeVar("R")


class Crash(NamedTuple):
    """In place of a result: every worker that tried the task died."""

    cause: str


def map_tasks(engine: str, work: Callable[[T], R], tasks: Sequence[T], workers: int) -> Generator[tuple[T, R | Crash]]:
    """Each task with its result, as they finish. An exception in `work` is raised here. Closing stops the workers."""
    if engine == "local":
        from holdover.engines import local

        return local.map_tasks(work, tasks, workers)
    raise UsageError(f"unknown engine {engine!r}; choose from {', '.join(ENGINES)}")
