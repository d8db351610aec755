"""The files that calls read or edited."""

import polars as pl

from holdover.extract.details.paths import file_keys
from holdover.schema.details import TARGET_CHARS

_TARGET, _WORKED = pl.col("target"), pl.col("failed").ne_missing(True)
NAMES_FILES = pl.col("action").is_in(["read", "edit", "run"]) & _WORKED
# A first-format store, which has no outcomes, cut a patch's paths off too.
_IS_CUT_OFF = (_TARGET.str.len_chars() == TARGET_CHARS) & pl.col("failed").is_null() & (pl.col("action") != "run")
WHOLE_TARGET = pl.when(_IS_CUT_OFF).then(_TARGET.str.replace(r".*$", "")).otherwise(_TARGET)


def named_files(spoken: pl.DataFrame, commands: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """Each file that a call named: `at`, its row of `spoken`; its `kind` and `text`; and the `key` of its spellings."""
    calls = spoken.lazy().with_row_index("at").with_columns(folder=pl.lit(None, pl.String))
    named = [
        source.filter(_WORKED).select("at", "folder", kind=pl.lit(kind), text=paths)
        for kind, action, by_shell in (("file_read", "read", "reads"), ("file_edited", "edit", "writes"))
        for source, paths in (
            (calls.filter(action=action), WHOLE_TARGET.str.split("\n")),
            (commands.lazy(), pl.col(by_shell)),
        )
    ]
    files = pl.concat(named).explode("text").filter(~pl.col("text").str.contains(r"^$|^/dev/|://")).collect()
    files = files.with_columns(spoken["session"].gather(files["at"]))
    return files.with_columns(file_keys(files, rounds))
