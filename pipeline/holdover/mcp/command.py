"""`holdover mcp`"""

import click

from holdover.settings import STORE_HELP


@click.command("mcp")
@click.option(
    "--root", "roots", metavar="DIR", multiple=True, type=click.Path(exists=True), help="Also read logs here."
)
@click.option("--store", metavar="DIR", help=STORE_HELP)
def command(roots: tuple[str, ...], store: str | None) -> None:
    """Serve an agent its own dropped history, over stdio.

    It reads only logs in the harnesses' folders or below a --root. Replies are redacted unless a call asks otherwise.
    """
    from holdover.mcp.server import build_server

    build_server(roots, store).run("stdio")
