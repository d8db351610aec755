"""`holdover session verify`"""

from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import show
from holdover.settings import Settings
from holdover.views import text


@click.command("verify")
@options.one_session
@click.option(
    "--claims", "path", metavar="FILE", required=True, help="A line each, Markdown bullets or JSON. - is stdin."
)
@options.method
@options.model
@options.sending
@options.as_json
def command(
    target: str | None, last: bool, path: str, redact: bool, send_secrets: bool, as_json: bool, **chosen: Any
) -> None:
    """Check an agent's own list of what it dropped.

    Each claim is `dropped` or `still_in_context`, with the address that proves it, or else `unknown`. With --command or
    --endpoint, your model decides whether the summary has what was cut.
    """
    from holdover.experiments.shortlist import judge_of
    from holdover.session.scored import held_in
    from holdover.session.verify import verify
    from holdover.session.verify.claims import parse_claims
    from holdover.views.verify import verify_text

    model = options.take_model(chosen)
    settings, claims = Settings(**options.given(chosen)), parse_claims(options.read_text(path), path)
    found = options.find(target, last, redact=redact, keep_tool_text=True)
    judge = judge_of(model, found, redact=redact, send_secrets=send_secrets)
    answer = verify(held_in(found, settings), claims, redact, judge)
    show(text.as_json(answer) if as_json else verify_text(answer))
