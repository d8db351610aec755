"""A pool of spawned processes on this machine.

`multiprocessing` is not used: it runs the caller's script again in each worker, cannot give workers an environment of
their own, and does not say which task a dead worker held. loky can do all that, but takes 0.35 s more CPU to start.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from holdover.batch.engines import Crash, attempt

T = TypeVar("T")
R = TypeVar("R")

TRIES = 2
# Each worker has a core to itself, so its libraries' own threads would only get in each other's way.
ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# On one thread, Polars' streaming engine only adds to what each query costs.
ONE_THREAD |= {"POLARS_ENGINE_AFFINITY": "in-memory"}
# Polars' allocator gives freed pages back after a second, and wholly. Sooner, and the next task pays page faults.
ALLOCATOR = {"_RJEM_MALLOC_CONF": "dirty_decay_ms:1000,muzzy_decay_ms:0"}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _places(workers: int) -> Sequence[int | None]:
    """A core for each worker, if they fill the machine. Polars hands each query to a thread, which is quicker there."""
    if hasattr(os, "sched_getaffinity") and workers == cores():
        return sorted(os.sched_getaffinity(0))
    return [None] * workers


class _Worker:
    def __init__(self, core: int | None) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "holdover.batch.engines.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **ONE_THREAD, **ALLOCATOR, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            # Ctrl-C goes to the run alone, which then stops its workers.
            start_new_session=True,
        )
        if core is not None:
            with suppress(OSError):
                os.sched_setaffinity(self.process.pid, {core})

    def call(self, work: Callable[[T], R], task: T) -> Any:
        """The result, an exception, or a Crash."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump((work, task), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            status = self.process.returncode
            return Crash(f"signal {-status}" if status < 0 else f"exit status {status}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()


def map_tasks(work: Callable[[T], R], tasks: Sequence[T], workers: int) -> Generator[tuple[T, R | Crash]]:
    """With no `workers`, the tasks run in this process."""
    if workers == 0:
        yield from ((task, attempt(work, task)) for task in tasks)
        return
    waiting, done = deque(tasks), SimpleQueue[tuple[Any, Any]]()
    started: list[_Worker] = []
    stopping = threading.Event()

    def feed(core: int | None) -> None:
        worker = None
        try:
            while waiting and not stopping.is_set():
                task = waiting.popleft()
                for _ in range(TRIES):
                    if worker is None:
                        started.append(worker := _Worker(core))
                    result = worker.call(work, task)
                    if not isinstance(result, Crash) or stopping.is_set():
                        break
                    worker = None
                done.put((task, result))
        except IndexError:
            pass  # Another thread took the last task.
        except Exception as error:
            done.put((None, error))
        finally:
            if worker:
                worker.stop()

    threads = [threading.Thread(target=feed, args=(core,), daemon=True) for core in _places(min(workers, len(tasks)))]
    for thread in threads:
        thread.start()
    try:
        for _ in tasks:
            task, result = done.get()
            if isinstance(result, Exception):
                raise result
            yield task, result
    finally:
        stopping.set()
        while alive := [thread for thread in threads if thread.is_alive()]:
            for worker in started:
                worker.process.kill()
            alive[0].join(0.1)
