"""`holdover setup`"""

import click

from holdover.hook.setup.changes import Changes
from holdover.hook.setup.clients import CLIENTS


class _Client(click.Choice[str]):
    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        """Takes the name of a client's program too."""
        return super().convert(f"{value}-code" if f"{value}-code".lower() in CLIENTS else value, param, ctx)


@click.command("setup")
@click.argument("client", type=_Client(list(CLIENTS), case_sensitive=False))
@click.option("--print", "only_print", is_flag=True, help="Change nothing, and show the settings to paste.")
@click.option("--remove", is_flag=True, help="Take out what setup put in.")
def command(client: str, only_print: bool, remove: bool) -> None:
    """Install the hook and the MCP server in a client's settings, for all your projects.

    Your other settings and comments stay as they are. If a file cannot be read, nothing is changed.
    """
    changes = Changes(afresh=only_print and not remove)
    CLIENTS[client](changes, remove)
    if only_print and not remove:
        click.echo("\n".join(f"# {path}\n{text}" for path, text in changes.after.items()), nl=False)
        return
    if not only_print:
        changes.make()
    for path, text in changes.after.items():
        verbs = ("Would change", "Would delete") if only_print else ("Changed" if remove else "Wrote", "Deleted")
        click.echo(f"{verbs[not text]} {path}")
    if not changes.after:
        click.echo(f"holdover is {'not' if remove else 'already'} set up in {client}.")
    elif not only_print:
        click.echo(f"This takes effect when {client} is next started.")
    for remark in changes.remarks:
        click.echo(f"holdover: {remark}", err=True)
