"""`holdover show`"""

from glob import glob

import click

from holdover.cli import options
from holdover.cli.output import show, warn
from holdover.views import text


@click.command("show")
@click.argument("address")
@click.option(
    "--log", "logs", metavar="PATH", multiple=True, type=click.Path(exists=True), help="A log or folder to look in."
)
@options.store
@click.option("--context", type=click.IntRange(0), default=2, help="Events to show on each side. Default: 2.")
@options.redact
@options.as_json
def command(address: str, logs: tuple[str, ...], store: str | None, context: int, redact: bool, as_json: bool) -> int:
    """Read an item back by its whole or short address, with its surroundings.

    It looks in --log, the store and the logs that it knows, the harnesses' folders, and the logs in this folder. Where
    it finds nothing, or the content has changed, it says `unknown` and exits 1.
    """
    from holdover.session.read_back import Missing, read_back
    from holdover.views.session import item_text

    item = read_back(address, store=store, logs=logs, roots=glob("*.jsonl*"), context=context, redact=redact)
    show(text.as_json(item) if as_json else item_text(item))
    if isinstance(item, Missing):
        return 1
    if item.remark:
        warn(f"{item.remark}; this is the original, from the {item.read_from}")
    return 0
