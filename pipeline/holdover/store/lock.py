"""One writer at a time. The system frees the lock when its holder dies, however it dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from holdover.errors import HoldoverError

LOCK = ".lock"
WAIT_SECONDS = 600


@contextmanager
def hold_lock(root: str, on_wait: Callable[[str], None]) -> Iterator[None]:
    lock = FileLock(f"{root}/{LOCK}", mode=0o600)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_wait(f"another holdover is writing to {root}; waiting for it")
        try:
            lock.acquire(timeout=WAIT_SECONDS)
        except Timeout:
            raise HoldoverError(
                f"{root} is still locked after {WAIT_SECONDS} s; try again when the other run has ended"
            ) from None
    try:
        yield
    finally:
        lock.release()
