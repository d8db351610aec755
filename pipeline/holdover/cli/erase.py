"""`holdover erase`"""

import click

from holdover.cli import options
from holdover.cli.output import show, warn


@click.command("erase")
@click.argument("session", metavar="ID")
@options.store
def command(session: str, store: str | None) -> None:
    """Erase a session from the store for good.

    ID is the session's id, or a unique start of it. Its subagents go with it, and later runs pass over its log. The log
    itself is not touched.
    """
    from holdover.batch.erase import erase_session

    erasure = erase_session(session, store, warn)
    show("\n".join(f"Erased {store_id}" for store_id in erasure.erased))
    if erasure.forks:
        warn(f"these forks hold some of the same words, and are still in the store: {', '.join(erasure.forks)}")
    if erasure.set_aside:
        warn(f"the files that a repair put in {erasure.set_aside} may hold the session too; remove that folder")
