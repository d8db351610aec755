"""Adds a judge's labels to the store, and with the first of them the design of their sample."""

from collections.abc import Callable
from datetime import UTC, datetime

import polars as pl
from xxhash import xxh3_64_hexdigest

from holdover import schema
from holdover.experiments.audit.sample import Sample
from holdover.fleet.audit import read_audit
from holdover.privacy.tables import redact_rows
from holdover.schema.labels import CLAIMS, DRAWS, LABELS, SAMPLES
from holdover.store.draft import open_draft
from holdover.store.tables import Tables

_KEY = ["sample", "address", "summariser"]


def sample_id(sample: Sample, judge: str) -> str:
    """Two people may label one sheet, and each then has a sample of their own."""
    return xxh3_64_hexdigest(f"{judge}\n{sample.name}".encode())


def save(
    store: Tables,
    judge: str,
    sample: Sample | None,
    labels: pl.DataFrame,
    claims: pl.DataFrame | None,
    warn: Callable[[str], None],
) -> None:
    """`labels` has `sample`, `address`, `summariser`, `classes` and any of the four verdicts. Twice is as once."""
    with open_draft(store.path, warn) as draft:
        # A session may have been erased while the judge was reading.
        sessions, now = draft.read("sessions"), datetime.now(UTC)

        def append(table: str, rows: pl.DataFrame) -> None:
            rows = rows.with_columns(judge=pl.lit(judge), made=now).join(sessions, on="store_id", how="semi")
            if rows.height:
                rows = schema.TABLES[table].conform(rows)
                draft.append(table, redact_rows(rows, sessions) if draft.settings.redact else rows)

        name = sample and sample_id(sample, judge)
        if sample and name in labels["sample"] and draft.scan(SAMPLES.name).filter(sample=name).collect().is_empty():
            named, paired = pl.lit(name).alias("sample"), len(sample.summarisers) > 1
            sides = pl.DataFrame({"summariser": sample.summarisers, "paired": paired})
            append(SAMPLES.name, sample.frame.with_columns(named).join(sides, how="cross"))
            # Two sheets that were out at once may share sentences. The first to come back has them.
            earlier = read_audit(Tables(store.path), judge, sample.summarisers).draws
            append(DRAWS.name, sample.draws.join(earlier, on=["round_id", "item_id"], how="anti").with_columns(named))

        ours = pl.col("sample").is_in(labels["sample"].unique().implode())
        draws = draft.scan(DRAWS.name).filter(ours).select("sample", "address", "round_id", "store_id", "chance")
        stored = draft.scan(LABELS.name).filter(ours).sort("made").unique(_KEY, keep="last").collect()
        verdict = pl.when(pl.col("classes").list.len() > 0).then("verdict")
        labels = labels.select(
            *_KEY, "classes", verdict=verdict.replace("contradicted", "lost"), contradicted=verdict == "contradicted"
        )
        changed = labels.join(stored, on=labels.columns, how="anti", nulls_equal=True)
        append(LABELS.name, changed.join(draws.collect(), on=["sample", "address"]))
        if claims is not None:
            append(CLAIMS.name, claims)
        draft.commit()
