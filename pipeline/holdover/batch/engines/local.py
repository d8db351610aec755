"""Worker processes on this machine.

They are loky's, which unlike `multiprocessing` does not run the caller's script again in each, and can give them an
environment of their own. Each is a pool of one, as a death breaks a pool and only so tells which task caused it.
"""

import gc
import os
import re
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeVar

from holdover.batch.engines import Crash, attempt

T = TypeVar("T")
R = TypeVar("R")

TRIES = 2
# Each worker has a core to itself, so its libraries' own threads would only get in each other's way.
ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# On one thread, Polars' streaming engine only adds to what each query costs.
ONE_THREAD |= {"POLARS_ENGINE_AFFINITY": "in-memory"}
# A task frees what the next one needs, and giving it back to the system in between costs page faults.
KEEP_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,muzzy_decay_ms:0",
}
# loky takes a worker that has grown by 300 MB for one that leaks, and starts another.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(1 << 60)}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_tasks(work: Callable[[T], R], tasks: Sequence[T], workers: int) -> Generator[tuple[T, R | Crash]]:
    """With no `workers`, the tasks run in this process."""
    if workers == 0:
        yield from ((task, attempt(work, task)) for task in tasks)
        return
    waiting = deque((task, 1) for task in tasks)
    idle: list[Any] = []
    running: dict[Future[R | Crash], tuple[Any, T, int]] = {}
    finished: list[tuple[T, R | Crash]] = []
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                worker, (task, tries) = idle.pop() if idle else _new_worker(), waiting.popleft()
                try:
                    running[worker.submit(attempt, work, task)] = worker, task, tries
                except BrokenExecutor:
                    waiting.appendleft((task, tries))
            # Only now, so that the workers are busy while the caller is.
            yield from finished
            finished = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, task, tries = running.pop(future)
                if not isinstance(error := future.exception(), BrokenExecutor):
                    idle.append(worker)
                    finished.append((task, future.result()))
                elif tries < TRIES:
                    waiting.appendleft((task, tries + 1))
                else:
                    finished.append((task, Crash(_cause(error))))
        yield from finished
    finally:
        for worker in (*idle, *(worker for worker, _, _ in running.values())):
            worker.shutdown(kill_workers=True)


def _cause(error: BaseException) -> str:
    found = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
    return found[1] if found else type(error).__name__


def _new_worker() -> Any:
    from loky import ProcessPoolExecutor

    environment = ONE_THREAD | KEEP_MEMORY | _NO_RESTARTS
    return ProcessPoolExecutor(1, initializer=_prepare, initargs=(os.getpid(),), env=environment)


def _prepare(parent: int) -> None:
    # Ctrl-C is for the run, which then stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints must not land in the run's answer.
    os.dup2(2, 1)
    # A task makes millions of objects and next to no cycles.
    gc.set_threshold(1_000_000)
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
