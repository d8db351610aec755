"""The errors that holdover raises on purpose. Each message says the cause and what to do."""


class HoldoverError(Exception):
    """The work failed. The command exits 1."""

    exit_code = 1


class UsageError(HoldoverError):
    """Wrong usage or unusable input. The command exits 2."""

    exit_code = 2
