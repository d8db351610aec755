"""Engines run a function over tasks, and know nothing of the work."""

from collections.abc import Callable, Generator, Sequence
from importlib import import_module
from types import ModuleType
from typing import NamedTuple, TypeVar

from holdover.settings import check_choice

ENGINES = ("local", "ray")

T = TypeVar("T")
R = TypeVar("R")


class Crash(NamedTuple):
    """In place of a result: every worker that tried the task died, or ran out of memory."""

    cause: str


def attempt(work: Callable[[T], R], task: T) -> R | Crash:
    """Running out of memory is the same whether the system refuses it or kills for it."""
    try:
        return work(task)
    except MemoryError:
        return Crash("MemoryError")


def cores(engine: str) -> int:
    """How many tasks the engine can run at once."""
    return int(_engine(engine).cores())


def map_tasks(engine: str, work: Callable[[T], R], tasks: Sequence[T], workers: int) -> Generator[tuple[T, R | Crash]]:
    """Each task with its result, as they finish. An exception in `work` is raised here. Closing stops the workers."""
    yield from _engine(engine).map_tasks(work, tasks, workers)


def _engine(name: str) -> ModuleType:
    check_choice("engine", name, ENGINES)
    return import_module(f"holdover.batch.engines.{name}")
