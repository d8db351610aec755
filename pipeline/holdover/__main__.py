"""The `holdover` program."""

import gc
import os
import sys


def tune(command: str) -> None:
    """Before any library is imported."""
    # Nothing here multiplies large matrices, and starting their threads costs more than it could save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing and reading make many objects and next to no cycles.
    gc.set_threshold(1_000_000)
    # Pages that Polars' allocator has done with would count as ours for another second.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "muzzy_decay_ms:0")
    if command in ("session", "hook", "show", "mcp"):
        # One session's frames are too small to repay the streaming engine.
        os.environ.setdefault("POLARS_ENGINE_AFFINITY", "in-memory")


def main() -> None:
    tune(command := "".join(sys.argv[1:2]))
    if command == "hook":
        _hook()
    from holdover.commands import invoke

    status = invoke(sys.argv[1:])
    # Spares the interpreter a last walk over every object on its way out.
    gc.freeze()
    sys.exit(status)


def _hook() -> None:
    """Exit 2 would block the compaction, so not even a wrong flag or a broken install may change the exit code."""
    try:
        from holdover import hook

        hook.main(sys.argv[2:])
        sys.stdout.flush()
    except BaseException as error:
        print(f"holdover: the hook failed, and did nothing: {error!r}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
