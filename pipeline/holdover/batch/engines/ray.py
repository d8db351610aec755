"""The same tasks on a Ray cluster: the one that RAY_ADDRESS names, or else a new one on this machine."""

import logging
import os
from collections.abc import Callable, Generator, Sequence
from itertools import islice
from typing import Any, TypeVar

from holdover.batch.engines import Crash, attempt
from holdover.batch.engines.local import ONE_THREAD
from holdover.errors import HoldoverError, UsageError

T = TypeVar("T")
R = TypeVar("R")
RETRIES = 2
# Enough to keep every core busy, and no more, however many tasks there are.
IN_FLIGHT_A_CORE = 2


def connect() -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    address = os.environ.get("RAY_ADDRESS")
    if not address:
        # This makes Ray bind to loopback. It is read as Ray is imported.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError:
        raise UsageError("--engine ray needs holdover's `ray` extra: pip install '.[ray]'") from None
    if not ray.is_initialized():
        own: dict[str, Any] = {} if address else {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
        try:
            ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **own)
        except (ConnectionError, ValueError) as error:
            raise HoldoverError(f"cannot reach the Ray cluster at {address}: {error}") from None
    return ray


def cores() -> int:
    return max(1, int(connect().cluster_resources().get("CPU", 1)))


def _call(work: Callable[[T], R], task: T) -> R | Crash | Exception:
    try:
        return attempt(work, task)
    except Exception as error:
        return error


def map_tasks(work: Callable[[T], R], tasks: Sequence[T], workers: int) -> Generator[tuple[T, R | Crash]]:
    ray = connect()
    remote = ray.remote(num_cpus=1, max_retries=RETRIES, runtime_env={"env_vars": ONE_THREAD})(_call)
    room = workers if workers < cores() else IN_FLIGHT_A_CORE * workers
    waiting, running = iter(tasks), dict[Any, T]()
    try:
        while True:
            running |= {remote.remote(work, task): task for task in islice(waiting, room - len(running))}
            if not running:
                return
            [done], _ = ray.wait(list(running))
            task = running.pop(done)
            try:
                result = ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise HoldoverError(f"a node could not run the task; does each have this holdover? {error}") from None
            except ray.exceptions.RayError as error:
                result = Crash(type(error).__name__)
            if isinstance(result, Exception):
                raise result
            yield task, result
    finally:
        for reference in running:
            ray.cancel(reference, force=True)
