"""`holdover repair`"""

import click

from holdover.cli import options
from holdover.cli.output import show, warn
from holdover.views import text


@click.command("repair")
@options.store
@options.as_json
def command(store: str | None, as_json: bool) -> None:
    """Bring a damaged store back to its newest whole state.

    Use it when holdover.json is missing, damaged or older than the folder, or the store was copied during a run.
    Sessions and paid results in files that this state does not name are saved too. A whole store keeps its rows.
    """
    from holdover.batch.repair import repair_store
    from holdover.views.run import repair_text

    repair = repair_store(store, warn)
    show(text.as_json(repair) if as_json else repair_text(repair))
