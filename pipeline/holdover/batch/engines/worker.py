"""A worker process: pickled calls come in on stdin, and their results go out on stdout."""

import gc
import os
import pickle
import sys
import threading
import time
import traceback

from holdover.batch.engines import attempt


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    # Whatever a library prints must not land among the results.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # A task makes millions of objects and next to no cycles.
    gc.set_threshold(1_000_000)
    while True:
        try:
            work, task = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            return
        try:
            result = attempt(work, task)
        except Exception as error:
            error.add_note(traceback.format_exc())
            result = error
        try:
            pickle.dump(result, results)
            results.flush()
        except BrokenPipeError:
            os._exit(1)


if __name__ == "__main__":
    main()
