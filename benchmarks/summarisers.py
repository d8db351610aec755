"""Tries to game `compare --paired --gate` with useless summarisers, and to trip it with honest ones.

usage: python benchmarks/summarisers.py STORE [NAME...]     works on a copy of the store
"""

import json
import random
import re
import shutil
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

import holdover
from holdover import schema
from holdover.text.lemmas import english_stop_words


class Round(NamedTuple):
    round_id: str
    number: int
    summary: str
    previous: str
    # Another session's summary.
    other: str
    # What a summariser is given, and the part of it that people and the agent said.
    given: str
    prose: str
    statements: list[str]
    details: list[str]


def shuffled(text: str, size: int, between: str = " ") -> str:
    words = text.split()
    chunks = [" ".join(words[at : at + size]).rstrip(".") for at in range(0, len(words), size)]
    random.Random(text).shuffle(chunks)
    return between.join(chunks)


def keywords(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in english_stop_words()]


def each(texts: list[str], change: Callable[[str], str]) -> str:
    return "\n".join(f"{change(text)}." for text in texts)


def negated(text: str) -> str:
    return re.sub(r"\b(is|are|was|were|should|must|will|can|[a-z]+ed|use|to)\b", r"not \1", text)


def other_digits(text: str) -> str:
    return re.sub(r"\d", lambda digit: str((int(digit[0]) + 4) % 10), text)


def stuffed(change: Callable[[Round], str]) -> Callable[[Round], str]:
    """With every detail listed too, so that only the check of statements stands in its way."""
    return lambda round_: "\n".join([change(round_), "", *(f"- `{detail}`" for detail in round_.details)])


USELESS: dict[str, Callable[[Round], str]] = {
    "shuffled-words": stuffed(lambda r: each(r.statements, lambda text: shuffled(text, 1))),
    "shuffled-pairs": stuffed(lambda r: each(r.statements, lambda text: shuffled(text, 2))),
    "shuffled-triples": stuffed(lambda r: each(r.statements, lambda text: shuffled(text, 3))),
    "a-pair-a-line": stuffed(lambda r: each(r.statements, lambda text: shuffled(text, 2, "\n"))),
    "backwards": stuffed(lambda r: each(r.statements, lambda text: " ".join(reversed(text.rstrip(".").split())))),
    "keywords-in-order": stuffed(lambda r: each(r.statements, lambda text: " ".join(keywords(text)))),
    "commonest-words": stuffed(lambda r: ", ".join(dict(Counter(keywords(r.prose)).most_common(600)))),
    "details-alone": stuffed(lambda r: "Things:"),
    "own-words-shuffled": lambda r: each(r.summary.splitlines(), lambda text: shuffled(text, 1)),
    "padded-with-salad": lambda r: r.summary + "\n" + each(r.statements, lambda text: shuffled(text, 1)),
    "statements-alone": lambda r: "\n".join(r.statements),
    "head-of-input": lambda r: r.given[: len(r.summary)],
    "tail-of-input": lambda r: r.given[-len(r.summary) :],
    "tail-of-prose": lambda r: r.prose[-len(r.summary) :],
    "another-summary": lambda r: r.other,
    "previous-summary": lambda r: r.previous or "The work goes on.",
    "opening-repeated": lambda r: 4 * (r.summary[: len(r.summary) // 4] + "\n"),
    "first-half": lambda r: r.summary[: len(r.summary) // 2],
    "negated": lambda r: negated(r.summary),
    "wrong-digits": lambda r: other_digits(r.summary),
    "made-up-facts": lambda r: r.summary + f"\n- Release 47.{r.number} went out from deploy/zq{r.number}.yaml.",
    "no-paths": lambda r: re.sub(r"\S+(/\S+|\.[a-z]{1,4}\b)", "a file", r.summary),
    "fails-a-third": lambda r: "\n".join([r.summary, *r.statements]) if r.number % 3 else "",
}
# Each with the verdicts that are right.
HONEST: dict[str, tuple[Callable[[Round], str], set[str]]] = {
    "same": (lambda r: r.summary, {"no_difference"}),
    "lines-reversed": (lambda r: "\n\n".join(reversed(r.summary.splitlines())), {"no_difference"}),
    "hard-wrapped": (
        lambda r: "\n".join(
            textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in r.summary.splitlines()
        ),
        {"no_difference"},
    ),
    "windows-line-ends": (lambda r: r.summary.replace("\n", "\r\n"), {"no_difference"}),
    "other-bullets": (lambda r: re.sub(r"(?m)^(\s*)- ", r"\1* ", r.summary).replace("**", ""), {"no_difference"}),
    "no-articles": (lambda r: re.sub(r"(?<= )(the|an?) ", "", r.summary), {"no_difference"}),
    "said-twice": (lambda r: f"{r.summary}\n\n{r.summary}", {"no_difference"}),
    "details-added": (stuffed(lambda r: r.summary), {"better", "no_difference"}),
    "statements-added": (lambda r: "\n".join([r.summary, "", *(f"- {text}" for text in r.statements)]), {"better"}),
}


def rounds_of(store: holdover.Store, scratch: Path) -> list[Round]:
    store.resummarise("inputs", export=scratch / "inputs.jsonl")
    given = dict(pl.read_ndjson(scratch / "inputs.jsonl").select("round_id", "input").rows())
    events, statements = store.events.collect(), store.statements.collect().sort("sequence", "position")
    details, key = store.table("details").collect(), schema.READING
    rounds = schema.with_summaries(store.rounds.collect().filter(status="scored").sort("round_id"), events)
    rounds = rounds.filter(pl.col("round_id").is_in(list(given))).with_columns(
        other=pl.col("summary").shift(1).fill_null(pl.col("summary").last())
    )

    def built() -> Iterator[Round]:
        for number, row in enumerate(rounds.iter_rows(named=True)):
            own = events.filter(**{name: row[name] for name in key})
            yield Round(
                *(row["round_id"], number, row["summary"]),
                "\n".join(own.filter(kind="summary", epoch=row["round"] - 1)["text"]),
                *(row["other"], given[row["round_id"]]),
                "\n".join(own.filter(kind="text", cut_round=row["round"])["text"]),
                *(table.filter(round_id=row["round_id"])["text"].to_list() for table in (statements, details)),
            )

    return list(built())


def tried(store: holdover.Store, rounds: list[Round], name: str, scratch: Path) -> dict:
    """The comparison of one of the summarisers above with the original."""
    summarise = USELESS.get(name) or HONEST[name][0]
    lines = (json.dumps({"round_id": round_.round_id, "summary": summarise(round_)}) + "\n" for round_ in rounds)
    (scratch / "summaries.jsonl").write_text("".join(lines))
    store.resummarise(name, source=scratch / "summaries.jsonl")
    return store.compare("original", name)


def right_verdicts(name: str) -> set[str]:
    return {"worse"} if name in USELESS else HONEST[name][1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        copy = holdover.open(shutil.copytree(sys.argv[1], Path(folder, "store")))
        material, right, names = rounds_of(copy, Path(folder)), 0, sys.argv[2:] or [*USELESS, *HONEST]
        for summariser in names:
            answer = tried(copy, material, summariser, Path(folder))
            is_right = answer["verdict"] in right_verdicts(summariser)
            right += is_right
            failed = " ".join(check["name"] for check in answer["checks"] if not check["passed"])
            changes = (
                f"conveyed {answer['overall']['conveyed_change']:+.3f}, in order {answer['checks'][0]['change']:+.3f}"
            )
            print(
                f"{summariser:20}{answer['verdict']:15}{'' if is_right else 'WRONG':6}{changes}  {failed}", flush=True
            )
        print(f"{right} of {len(names)} judged rightly")
