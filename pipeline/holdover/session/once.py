"""Work that depends on a session alone is done once, as a server answers many questions about one."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

from holdover.session.scored import HeldSession

S = TypeVar("S", bound=HeldSession)
T = TypeVar("T")


def once(work: Callable[[S], T]) -> Callable[[S], T]:
    """The result is kept with the session, and goes with it."""

    @wraps(work)
    def kept(session: S) -> T:
        if work not in session.done:
            session.done[work] = work(session)
        return cast(T, session.done[work])

    return kept
