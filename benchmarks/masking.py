"""How many invented secrets are masked, how much ordinary text is, and what it costs, beside the first release.

usage: python benchmarks/masking.py STORE [--show]

STORE is not redacted. --show prints each sentence that only today's rules mask.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import holdover
from holdover.privacy.masking import for_model, redact_texts
from holdover.privacy.secrets import masked_head
from holdover.text.sentences import split_sentences

ROOT = Path(__file__).parents[1]
RELEASE = "63b3134"
_EARLIER = """
import sys, polars as pl
sys.path.insert(0, "pipeline")
from holdover.text.redaction import redact
pl.read_parquet("texts.parquet").select(redact(pl.col("text"))).write_parquet("masked.parquet")
"""


def planted(name: str) -> list[tuple[str, list[str]]]:
    """Each text of a set, with its secrets."""
    lines = (ROOT / f"tests/privacy/secrets_{name}.txt").read_text(encoding="utf-8").splitlines()[1:]
    return [(re.sub("[«»]", "", line).replace("¶", "\n"), re.findall("«(.*?)»", line)) for line in lines]


def shows(secret: str, text: str, masked: str) -> bool:
    """Any five characters of it in a row are too many, unless the words around it have them too."""
    pieces = {secret[start : start + 5] for start in range(max(1, len(secret) - 4))}
    around, left = text.replace(secret, " "), re.sub(r"\[\w+\]", " ", masked)
    return any(left.count(piece) > around.count(piece) for piece in pieces)


def as_released(texts: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "pipeline"], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        pl.DataFrame({"text": texts}).write_parquet(f"{folder}/texts.parquet")
        subprocess.run([sys.executable, "-c", _EARLIER], cwd=folder, check=True)
        return pl.read_parquet(f"{folder}/masked.parquet")["text"].to_list()


def sentences(texts: list[str]) -> pl.DataFrame:
    return split_sentences(pl.DataFrame({"text": texts}).with_row_index("block"))


def main(store: str) -> None:
    for name in ("tuned", "untuned"):
        texts, secrets = zip(*planted(name), strict=True)
        for label, masked in (("released", as_released(list(texts))), ("today", for_model(list(texts)))):
            hidden = [not shows(one, *both) for some, *both in zip(secrets, texts, masked, strict=True) for one in some]
            print(f"{name} secrets, {label}: {sum(hidden)} of {len(hidden)} masked")

    events = holdover.open(store).events.select("kind", "text", "target").collect()
    start = time.process_time()
    heads = events.select(masked_head(pl.col("target"), 300))["target"]
    changed = (heads != events["target"]).sum()
    print(f"tool calls: {changed} of {heads.count()} masked, in {time.process_time() - start:.2f} CPU s")

    prose = events.filter(pl.col("kind").is_in(["text", "summary"]))["text"].drop_nulls().unique().sort().to_list()
    before, touched = sentences(prose), {}
    ways = {"released": as_released, "today": redact_texts, "today, secrets alone": for_model}
    for label, mask in ways.items():
        touched[label] = before.join(sentences(mask(prose)), on=["block", "text"], how="anti")
        print(f"sentences, {label}: {touched[label].height / before.height:.2%} of {before.height} masked")
    if "--show" in sys.argv:
        print(
            *touched["today"].join(touched["released"], on=["block", "offset"], how="anti")["text"].unique(), sep="\n"
        )


if __name__ == "__main__":
    main(*(word for word in sys.argv[1:] if word != "--show"))
