"""Build the package's table of words that can stand for one another, from WordNet 3.0.

usage: python fitting/build_synonyms.py FOLDER      (WordNet's database files, as Debian's wordnet-base installs them)
"""

import sys
from pathlib import Path

import polars as pl

from holdover.text.lemmas import SYNONYMS, describe_words

PARTS = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
# Wider, narrower, similar, derived, same group of verbs, see also.
KIN = ("@", "~", "&", "+", "$", "^")
OPPOSITE = "!"


def read_wordnet(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `word`s of each `sense`, and each sense's `link`s to an `other`."""
    members, links = [], []
    for name, part in PARTS.items():
        for line in (folder / f"data.{name}").read_text(encoding="ascii").splitlines():
            if line.startswith(" "):
                continue
            fields = line.split()
            sense, end = part + fields[0], 4 + 2 * int(fields[3], 16)
            members += [(sense, word.partition("(")[0]) for word in fields[4:end:2]]
            links.append((sense, "=", sense))
            for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
                links.append((sense, fields[at], fields[at + 2].replace("s", "a") + fields[at + 1]))
    return (
        pl.DataFrame(members, ["sense", "word"], orient="row"),
        pl.DataFrame(links, ["sense", "link", "other"], orient="row"),
    )


def build_table(folder: Path) -> pl.DataFrame:
    """Each pair of like stems once, for the words that WordNet met at least twice in its own sample of text."""
    members, links = read_wordnet(folder)
    counts = pl.read_csv(folder / "cntlist.rev", separator=" ", has_header=False, new_columns=["key", "_", "uses"])
    common = counts.group_by(word=pl.col("key").str.extract(r"^([a-z]+)%")).agg(pl.col("uses").sum())
    common = common.filter(pl.col("uses") >= 2)
    members = members.join(common, on="word", how="semi")
    stems = members.select("sense", describe_words(members["word"])["stem"])
    pairs = links.join(stems, on="sense").join(stems.select(other="sense", kin="stem"), on="other")
    pairs = pairs.select("link", stem=pl.min_horizontal("stem", "kin"), kin=pl.max_horizontal("stem", "kin"))
    return (
        pairs.filter(pl.col("link").is_in(["=", *KIN]), pl.col("stem") != pl.col("kin"))
        .join(pairs.filter(link=OPPOSITE), on=["stem", "kin"], how="anti")
        .select("stem", "kin")
        .unique()
        .sort("stem", "kin")
    )


if __name__ == "__main__":
    build_table(Path(sys.argv[1])).write_parquet(SYNONYMS, compression_level=19, statistics=False)
