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
        tag = next((found[3] for found in s3.walk(self._name)), None)
        if tag and tag != self._seen:
            self._seen, self._seen_at = tag, time.monotonic()
        if tag and time.monotonic() - self._seen_at < LEASE_SECONDS:
            return False
        try:
            self._write({"IfMatch": tag} if tag else {"IfNoneMatch": "*"})
        except FileExistsError:
            return False
        return True

    def _write(self, condition: dict[str, str]) -> None:
        started = time.monotonic()
        self._tag = s3.write(self._name, os.urandom(16).hex().encode(), **condition)
        self._valid_until = started + 0.75 * LEASE_SECONDS

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(OSError):
                self._write({"IfMatch": self._tag})

    def check(self) -> None:
        if time.monotonic() > self._valid_until:
            raise HoldoverError(f"the lease on {self._name} ran out, so this run stops; what was committed is kept")

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        if time.monotonic() <= self._valid_until:
            s3.remove(self._name)
