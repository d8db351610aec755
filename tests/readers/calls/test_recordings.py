"""Logs that real clients and instrumentations wrote."""

import json
import subprocess
import sys
from pathlib import Path
from random import Random

import polars as pl
import pytest

import holdover
from call_logs import cut_by, outline, read, summaries

RECORDED = Path(__file__).parent / "recorded"
# The round that cut each bed's exchange, by the agent's own list of messages, and whether the summariser had it.
BEDS = {"tomato": (1, False), **dict.fromkeys(("basil", "pepper", "melon"), (1, True))}
BEDS |= dict.fromkeys(("fennel", "radish", "celery"), (2, True))


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*.*.xz")), ids=lambda path: path.name)
def test_langchains_summariser_is_shown_only_the_end_of_what_it_drops(path):
    store = holdover.run(path, extractor="cues")
    rounds = store.rounds.collect()
    assert rounds.select("round", "status").rows() == [(1, "scored"), (2, "scored")]
    statements = store.statements.collect().join(rounds.select("round_id", "round"), on="round_id")
    assert sorted(statements.select("text", "round", "shown").rows()) == sorted(
        (sentence.format(bed), *fate)
        for bed, fate in BEDS.items()
        for sentence in (
            "I chose drip lines for the {} bed.",
            "I rejected sprinklers for the {} bed.",
        )
    )
    assert store.events.filter(pl.col("kind") == "summary").collect()["text"].to_list() == [
        f"Greenhouse notes, part {part}.\nI chose drip lines for the melon bed." for part in (1, 2)
    ]


def test_the_calls_of_real_clients_give_what_each_really_kept(shared):
    folders = sorted((shared / "recorded-more").glob("calls-*"))
    path = {"PATH": str(Path(sys.executable).parent), "HOME": str(Path.home())}
    subprocess.run([sys.executable, shared / "tools/check_recorded.py", *folders], check=True, env=path)


@pytest.mark.parametrize("stripped", [(), ("timestamp", "metadata", "client_metadata")])
def test_the_calls_of_real_clients_give_the_same_rounds_interleaved_as_apart(stripped, shared):
    def load(path):
        return [
            json.loads(line, object_hook=lambda held: {key: held[key] for key in held if key not in stripped})
            for line in path.read_text().splitlines()
        ]

    def rounds_of(sessions):
        return {
            session.store_id: (
                [(round_.key, cut_by(session, number)) for number, round_ in enumerate(session.rounds, 1)],
                outline(session),
                summaries(session),
            )
            for session in sessions
        }

    logs = [load(path) for path in sorted((shared / "recorded-more").glob("calls-*/logs/calls.jsonl"))]
    apart = rounds_of(session for log in logs for session in read(log))
    assert len(apart) == len(logs)
    for seed in range(12):
        queues = list(map(iter, logs))
        order = [queue for queue, log in zip(queues, logs, strict=True) for _ in log]
        Random(seed).shuffle(order)
        assert rounds_of(read(list(map(next, order)))) == apart, seed
