"""Work that depends on a scored session alone is done once, as a server answers many questions about one."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

from holdover.session.scored import ScoredSession

T = TypeVar("T")


def once(work: Callable[[ScoredSession], T]) -> Callable[[ScoredSession], T]:
    """The result is kept on the session, as a cached property would be, and goes with it."""
    name = f"{work.__module__}.{work.__name__}"

    @wraps(work)
    def kept(session: ScoredSession) -> T:
        if name not in vars(session):
            vars(session)[name] = work(session)
        return cast(T, vars(session)[name])

    return kept
