"""How many of the details that the agent needed after a cut, and that the summary lacked, the carry-over holds.

usage: carry_over.py STORE [CHARS...]

The text is made from what was logged up to each cut. A detail counts as held by the rule of `kept`.
"""

import sys

import polars as pl

from holdover import schema
from holdover.score import kept_against
from holdover.session.carry_over import DEFAULT_CHARS, carry_over
from holdover.session.history import Past
from holdover.settings import Settings
from holdover.store.tables import Tables


def held(store: Tables, budgets: list[int]) -> pl.DataFrame:
    """Each needed detail that its summary lacks, for each budget, with `kept` against the carry-over."""
    tables = [store.scan(name).collect().partition_by(schema.READING, as_dict=True) for name in Past._fields]
    found = []
    for key in tables[1]:
        past = Past(
            *(rows.get(key, schema.TABLES[name].empty()) for name, rows in zip(Past._fields, tables, strict=True))
        )
        for round_id, number, summary in schema.with_summaries(past.rounds, past.events)[
            "round_id", "round", "summary"
        ].rows():
            missed = past.details.filter("needed", ~pl.col("kept"), round_id=round_id).with_columns(round_row=0)
            for chars in budgets * bool(missed.height):
                text = carry_over(past, number, summary, chars, Settings())
                checked = kept_against(missed, pl.DataFrame({"round_row": [0], "summary": [text]}))
                found.append(checked.with_columns(chars=chars))
    return pl.concat(found)


def main(store: str, budgets: list[int]) -> None:
    found = held(Tables(store), budgets)
    figures = {"needed": pl.len(), "held": pl.sum("kept"), "share": pl.mean("kept").round(3)}
    print(found.group_by("chars").agg(**figures, rounds=pl.n_unique("round_id")).sort("chars"))
    print(found.filter(chars=max(budgets)).group_by("kind").agg(**figures).sort("kind"))


if __name__ == "__main__":
    main(sys.argv[1], [int(chars) for chars in sys.argv[2:]] or [DEFAULT_CHARS])
