"""A model behind a shell command: text on stdin, the reply on stdout. The text is never part of the command line."""

import contextlib
import os
import signal
import subprocess

from holdover.llm import as_one_text
from holdover.llm.replies import Failure, Reply, without_reasoning

# How a shell says that it could not find or run the command.
_CANNOT_RUN = (126, 127)


class CommandClient:
    def __init__(self, command: str, timeout: float) -> None:
        self._command, self._timeout = command, timeout
        self._running: set[subprocess.Popen[bytes]] = set()

    def ask(self, text: str, instructions: str | None) -> Reply | Failure:
        given = as_one_text(text, instructions)
        pipe = subprocess.PIPE
        with subprocess.Popen(
            self._command, shell=True, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        ) as process:
            self._running.add(process)
            try:
                output, errors = process.communicate(given.encode(), self._timeout)
            except subprocess.TimeoutExpired:
                _kill(process)
                return Failure(f"no reply in {self._timeout:g} s")
            finally:
                self._running.discard(process)
        if status := process.returncode:
            # Whole words, as half a secret could not be masked later.
            said = " ".join(errors.decode(errors="replace").split()[-40:])
            return Failure(f"exit status {status}{f': {said}' if 0 < len(said) < 2000 else ''}", status in _CANNOT_RUN)
        return without_reasoning(output.decode(errors="replace").removeprefix("\ufeff"))

    def close(self) -> None:
        for process in list(self._running):
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """The shell, and all that it started."""
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
