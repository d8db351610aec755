"""Makes a store of the invented sample fleet."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from holdover.batch.job import Job, run_job
from holdover.batch.sample.fleet import write_fleet
from holdover.errors import UsageError

_MARKER = "INVENTED.txt"


def run_demo(folder: str | os.PathLike[str] | None, warn: Callable[[str], None]) -> Path:
    """Write `logs` and `store` into the folder, in place of an earlier demo's. Gives the store."""
    root = Path(folder or tempfile.mkdtemp(prefix="holdover-demo-"))
    if root.exists() and not (root / _MARKER).exists() and (root.is_file() or any(root.iterdir())):
        raise UsageError(f"{root} exists and is not a demo's folder; move it, or run the demo somewhere else")
    root.mkdir(parents=True, exist_ok=True)
    (root / _MARKER).write_text("Everything here is invented. Each `holdover demo` writes logs/ and store/ anew.\n")
    for name in ("logs", "store"):
        shutil.rmtree(root / name, ignore_errors=True)
    write_fleet(root / "logs")
    run_job(Job([root / "logs"], root / "store", warn=warn))
    return root / "store"
