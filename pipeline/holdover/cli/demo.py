"""`holdover demo`"""

import click

from holdover.cli.output import show, warn
from holdover.cli.report import write_report
from holdover.views.rates import overview_text

FOLDER = "holdover-demo"


@click.command("demo")
def command() -> None:
    """Try holdover on an invented fleet, in ./holdover-demo."""
    from holdover.batch.demo import run_demo
    from holdover.experiments.audit.demo import audit_demo
    from holdover.fleet.overview import overview
    from holdover.store.tables import Tables

    store = run_demo(FOLDER, warn)
    audited = audit_demo(store)
    show("An invented fleet: its rates are planted, and say nothing about real agents.")
    show(f"A scripted judge, which stands in for your model, has labelled {audited.labelled:,} of its sentences.\n")
    show(overview_text(overview(Tables(store), "class,round"), short=True))
    write_report(store, store.parent)
    show(f"\nThe report: {store.parent / 'report.html'}")
    log = max((store.parent / "logs").iterdir(), key=lambda path: path.stat().st_size)
    show(
        f"\nTry next:\n  holdover rates --store {store} --by class,harness_version\n  holdover session forgotten {log}"
    )
