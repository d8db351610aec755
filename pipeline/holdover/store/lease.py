"""The lock of a store on S3. A bucket cannot tell that a holder has died, so the lock is a lease that it renews."""

import os
import threading
import time
from contextlib import suppress

from holdover.errors import HoldoverError
from holdover.files import s3

LEASE_SECONDS = 60.0


class Lease:
    """It needs conditional writes. Only lengths of time are compared, so the machines' clocks need not agree."""

    def __init__(self, name: str) -> None:
        self._name, self._tag, self._valid_until = name, "", 0.0
        self._holder = os.urandom(16).hex().encode()
        self._seen, self._seen_at = "", 0.0
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def acquire(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not self._try():
            if time.monotonic() >= deadline:
                raise TimeoutError
            time.sleep(LEASE_SECONDS / 60)
        self._renewer.start()

    def _try(self) -> bool:
        holder, tag = self._look()
        if tag and holder != self._holder:
            if tag != self._seen:
                self._seen, self._seen_at = tag, time.monotonic()
            if time.monotonic() - self._seen_at < LEASE_SECONDS:
                return False
        try:
            self._write(tag)
        except (FileExistsError, FileNotFoundError):
            # Another was quicker, the holder let go in the meantime, or our own write was sent twice.
            return self._look()[0] == self._holder and self._try()
        return True

    def _look(self) -> tuple[bytes, str]:
        """Who holds the lock, and its ETag. Both are empty if there is none."""
        try:
            content, tag = s3.read_with_tag(self._name)
        except FileNotFoundError:
            return b"", ""
        return content.partition(b" ")[0], tag

    def _write(self, over: str) -> None:
        started, condition = time.monotonic(), {"IfMatch": over} if over else {"IfNoneMatch": "*"}
        # The ETag follows the content, and must change for others to see that the holder lives.
        self._tag = s3.write(self._name, self._holder + b" " + os.urandom(8).hex().encode(), **condition)
        self._valid_until = started + 0.75 * LEASE_SECONDS

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(OSError):
                try:
                    self._write(self._tag)
                except FileExistsError:
                    # A renewal whose reply was lost has changed the ETag, and the lock is still ours.
                    holder, tag = self._look()
                    if holder == self._holder:
                        self._write(tag)

    def check(self) -> None:
        if time.monotonic() > self._valid_until:
            raise HoldoverError(f"the lease on {self._name} ran out, so this run stops; what was committed is kept")

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        if time.monotonic() <= self._valid_until:
            s3.remove(self._name)
