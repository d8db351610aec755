"""holdover measures what AI coding agents forget when their context is compacted."""

from typing import TYPE_CHECKING, Any

from holdover.version import VERSION as __version__

if TYPE_CHECKING:
    from holdover.api import HoldoverError, Store, carry_over, demo, forgotten, open, run
    from holdover.readers.plain_writer import LogWriter

__all__ = ["HoldoverError", "LogWriter", "Store", "__version__", "carry_over", "demo", "forgotten", "open", "run"]


def __getattr__(name: str) -> Any:
    # Polars takes a while to import, and `holdover --help` and the hook do not need it.
    if name == "LogWriter":
        from holdover.readers.plain_writer import LogWriter

        return LogWriter
    if name in __all__:
        from holdover import api

        return getattr(api, name)
    raise AttributeError(f"module 'holdover' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
