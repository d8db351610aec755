"""Which rounds holdover's own hook had a hand in, by what the log shows."""

import polars as pl

from holdover.settings import INJECTION_TAG

# Qwen Code escapes the brackets.
_OPENING = rf"(?:<|&lt;){INJECTION_TAG}(?: assisted=(?:next|[0-9]{{1,3}}))?(?:>|&gt;|\s)"


def with_assisted(rounds: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Add `assisted`.

    A block of ours helps the round that it follows, and is read by the next one's summariser. One that says
    `assisted=N` stands for help with the latest N rounds, and `assisted=next` for help with the coming one.
    """
    said, epoch = pl.col("opening").str.extract(r"assisted=(\w+)"), pl.col("epoch").cast(pl.Int64)
    first = (
        pl.when(said == "next").then(epoch + 1).otherwise(epoch + 1 - said.cast(pl.Int64, strict=False).fill_null(1))
    )
    last = pl.when(said.is_null() | (said == "next")).then(epoch + 1).otherwise(epoch)
    helped = (
        events.lazy()
        .filter(pl.col("kind").is_in(["injected", "summary"]) & ~pl.col("aside"))
        .filter(pl.col("text").str.contains(INJECTION_TAG, literal=True))
        .select("session", "epoch", "kind", opening=pl.col("text").str.extract_all(_OPENING))
        .explode("opening")
        # A summary may speak of the tag. It counts only with the mark that its summariser was asked for.
        .filter(pl.col("opening").is_not_null() & ((pl.col("kind") == "injected") | (said == "1")))
        .select("session", round=pl.int_ranges(first.clip(0), last + 1))
        .explode("round")
        .unique()
        .with_columns(pl.col("round").cast(rounds["round"].dtype), assisted=True)
        .collect()
    )
    joined = rounds.join(helped, on=["session", "round"], how="left", maintain_order="left")
    return joined.with_columns(pl.col("assisted").fill_null(False))
