"""One writer at a time. On a disk, the system frees the lock when its holder dies, however it dies."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import FileLock

from holdover import files
from holdover.errors import HoldoverError
from holdover.store.lease import LEASE_SECONDS, Lease

LOCK = ".lock"
WAIT_SECONDS = 600


@contextmanager
def hold_lock(root: str, on_wait: Callable[[str], None], seconds: float = WAIT_SECONDS) -> Iterator[Callable[[], None]]:
    """Gives a check that raises if the lock is no longer held."""
    lock = Lease(f"{root}/{LOCK}") if files.is_remote(root) else FileLock(f"{root}/{LOCK}", mode=0o600)
    try:
        lock.acquire(timeout=0)
    except TimeoutError:
        on_wait(f"another holdover is writing to {root}; waiting for it")
        try:
            lock.acquire(timeout=seconds)
        except TimeoutError:
            raise HoldoverError(
                f"{root} is still locked after {seconds} s; try again when the other run has ended"
            ) from None
    try:
        yield lock.check if isinstance(lock, Lease) else lambda: None
    finally:
        lock.release()


def is_free(root: str) -> bool:
    """Whether it is certain that no writer is at work."""
    if files.is_remote(root):
        # Twice the lease leaves room for this machine's clock to differ from the server's.
        return all(found.modified_ns < time.time_ns() - 2e9 * LEASE_SECONDS for found in files.walk(f"{root}/{LOCK}"))
    try:
        with FileLock(f"{root}/{LOCK}", timeout=0, mode=0o600):
            return True
    except OSError:
        return False
