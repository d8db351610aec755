import shutil
from pathlib import Path

import polars as pl
import pytest

import holdover

ASIDE = Path("store/_set_aside")


@pytest.fixture
def repaired(cli):
    """With no commit left, a repair sets every file aside."""
    for word in ("zebrawood", "hornbeam"):
        with holdover.LogWriter(f"logs/{word}.jsonl", session_id=f"session-{word[0]}") as log:
            said = log.message("assistant", f"We decided to use {word} for the ledger because it is simpler.")
            log.compaction(f"We decided to use {word} for the ledger.", dropped=[said])
    cli("run", "logs", "--store", "store")
    shutil.rmtree("store/_commits")
    Path("store/holdover.json").unlink()
    cli("repair", "--store", "store")


def holding(word):
    tables = {path.name: pl.read_parquet(path).select(pl.exclude("source_path")) for path in ASIDE.glob("*.parquet")}
    return {name for name, rows in tables.items() if f"use {word}" in str(rows.rows())}


def test_erase_takes_a_session_out_of_the_files_set_aside_and_leaves_the_others(repaired, cli):
    others = holding("hornbeam")
    assert {"events", "statements", "fates"} <= {name.split(".")[0] for name in holding("zebrawood")}
    assert not cli("erase", "session-z", "--store", "store").err
    assert (holding("zebrawood"), holding("hornbeam")) == (set(), others)
    (ASIDE / "events.cut.parquet").write_bytes(b"PAR1 and no more of it")
    assert "_set_aside" in cli("erase", "session-h", "--store", "store").err


def test_a_store_is_not_called_redacted_while_files_set_aside_are_not(repaired, cli):
    redacting = ("run", "logs", "--store", "store", "--rescore", "--redact")
    assert "_set_aside would stay unmasked" in cli(*redacting, code=2).err
    shutil.rmtree(ASIDE)
    cli(*redacting)
