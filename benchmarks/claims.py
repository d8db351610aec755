"""How often `session verify` confirms true claims, and how often it gives an invented one an address.

usage: python benchmarks/claims.py CLAIMS.jsonl

Each line has `log` (a path), `claim`, and `kind`: any label, such as verbatim, reworded or invented.
"""

import sys

import polars as pl

from holdover.readers.locate import find_session
from holdover.session.framed import framed
from holdover.session.scored import held_in
from holdover.session.verify import verify
from holdover.settings import Settings


def check(claims: pl.DataFrame) -> pl.DataFrame:
    checked = []
    for (log,), theirs in claims.group_by("log"):
        session = held_in(framed(find_session(log, keep_tool_text=True)), Settings())
        answers = verify(session, theirs["claim"].to_list()).claims
        found = {
            name: pl.Series([getattr(answer, name) for answer in answers], dtype=pl.String)
            for name in ("verdict", "evidence")
        }
        checked.append(theirs.with_columns(**found))
    return pl.concat(checked)


if __name__ == "__main__":
    verdicts = check(pl.read_ndjson(sys.argv[1])).group_by("kind")
    print(verdicts.agg(claims=pl.len(), with_address=(pl.col("verdict") != "unknown").sum()).sort("kind"))
