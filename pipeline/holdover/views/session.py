"""`manifest`, `show`, `verify` and `replay` for a terminal."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from holdover.views.text import columns, count, one_line

Row = Mapping[str, Any]


def manifest_text(manifest: Row) -> str:
    blocks = [one_line(manifest["store_id"])]
    for round_ in manifest["rounds"]:
        items = [item for item in manifest["items"] if item["round"] == round_["round"]]
        unknown = f" ({round_['unknown_reason']})" if round_["unknown_reason"] else ""
        rows = [[item["address"], item["kind"], item["tool"] or item["speaker"], f"{item['size']:,}"] for item in items]
        head = (
            f"Round {round_['round']}{unknown} cut {count(len(items), 'item')}, {count(round_['size'], 'character')}."
        )
        blocks.append(f"{head}\n{columns(['address', 'kind', 'from', 'size'], rows, 3)}" if rows else head)
    last = "Read one back: holdover show ADDRESS --log LOG" if manifest["rounds"] else "The log shows no compaction."
    return "\n\n".join([*blocks, last])


def item_text(item: Row) -> str:
    if item["status"] == "unknown":
        return f"unknown: {item['reason']}"
    cut = f"cut by round {item['cut_round']}" if item["cut_round"] else "not cut"
    head = f"{item['speaker']}, {item['kind']}, line {item['line']}, {cut}; from the {item['read_from']}"
    blocks = [
        f"{head} of {one_line(item['source_path'])}"
        if item["read_from"] == "store"
        else f"{head} {item['source_path']}"
    ]
    blocks += [item["text"]]
    if item["message"] and item["message"].strip() != item["text"]:
        blocks.append(f"The whole message:\n{_indented(item['message'])}")
    for key in ("before", "after"):
        if near := item[key]:
            lines = (
                f"  {row['speaker']}, {row['kind']}: {one_line(row['text'] or '(not stored)', 200)}" for row in near
            )
            blocks.append("\n".join([f"{key.capitalize()}:", *lines]))
    return "\n\n".join(blocks)


def _indented(text: str) -> str:
    return "\n".join(f"  | {line}" for line in text.split("\n"))


def verify_text(answer: Row) -> str:
    totals = ", ".join(f"{number} {verdict}" for verdict, number in answer["totals"].items())
    blocks = [f"{count(len(answer['claims']), 'claim')}: {totals}."]
    for claim in answer["claims"]:
        lines = [f"{claim['verdict']}: {one_line(claim['claim'])}"]
        if claim["evidence"] and not claim["verbatim"]:
            lines.append(f"    the log says: “{one_line(claim['evidence'])}”")
        blocks.append("\n".join(lines + [f"    {one_line(claim['address'] or '')}"] * bool(claim["address"])))
    if answer["lost_total"]:
        head = (
            f"The list left out {answer['left_out_total']:,} of the {count(answer['lost_total'], 'statement')} that "
            f"the newest summary lacks ({answer['left_out_share']:.0%})."
        )
        blocks.append("\n".join([head, *(f"  “{one_line(item['text'])}”" for item in answer["left_out"])]))
    return "\n\n".join(blocks + [f"Note: {note}." for note in answer["notes"]])


def replay_text(answer: Row) -> str:
    results, plan = answer["replays"], answer["plan"]
    spent = f"{count(plan['calls'], 'call')}, about {count(plan['input_tokens'], 'token')} of input"
    tally = ", ".join(f"{number} {verdict}" for verdict, number in Counter(row["verdict"] for row in results).items())
    blocks = [
        f"Dry run: {spent}." if answer["dry_run"] else f"{count(len(results), 'suspect')}: {tally or 'none'}. {spent}."
    ]
    for row in results:
        lines = [
            f"{row['verdict'] or 'suspect'}: “{one_line(row['text'])}”",
            f"    {one_line(row['address'])}",
            f"    at the turn: “{one_line(row['turn'], 200)}”",
        ]
        if row["verdict"]:
            lines.append(f"    {one_line(row['detail'])}")
            conditions = ("as_it_was", "restored", "control")
            lines += [
                f"    {name.replace('_', ' ')}: {one_line(row[name][0], 200)}" for name in conditions if row[name]
            ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks + answer["notes"])
