import gzip

import pytest

import holdover
from holdover.batch import plan, tasks
from holdover.readers import read_log
from holdover.readers.locate import Found
from holdover.session.framed import framed
from holdover.session.manifest import manifest
from holdover.session.read_back import read_back
from logs import REJECTION, RULE, ferry


def addresses(cli, path):
    return [item["address"] for item in cli("session", "manifest", path, "--json").json["items"]]


def test_the_manifest_lists_tool_traffic_too_and_not_the_kept_tail(home, cli):
    items = cli("session", "manifest", ferry().write(home), "--round", 1, "--json").json["items"]
    kinds = ["text", "text", "tool_call", "tool_result", "text", "tool_call", "tool_result", "text"]
    assert [item["kind"] for item in items] == kinds
    assert (items[3]["size"], items[3]["epoch"]) == (len("edited one file"), 0)
    assert all(item["address"].startswith(f"{item['store_id']}/0/{item['item_id']}") for item in items)


def test_addresses_outlast_moving_packing_and_appending(home, cli):
    before = addresses(cli, ferry().write(home / "a.jsonl"))
    (home / "b.gz").write_bytes(gzip.compress(ferry().user("more").compact().text().encode()))
    assert addresses(cli, "b.gz")[: len(before)] == before


def test_an_item_reads_back_from_the_usual_folders_with_its_surroundings(home, cli):
    path = ferry().write(home / ".claude/projects/p")
    item = cli("show", addresses(cli, path)[3], "--json", "--context", 1).json
    assert (item["text"], item["before"][0]["tool"], item["after"][0]["text"]) == ("edited one file", "Edit", REJECTION)
    [statement] = holdover.forgotten(path, classes="constraint")["forgotten"]
    assert cli("show", statement["address"], "--json").json["text"] == statement["text"]


def test_once_the_log_is_gone_the_store_has_the_prose_and_tool_output_is_unknown(home, cli):
    path = ferry().write(home / "logs")
    listed = addresses(cli, path)
    cli("run", path)
    assert "edited one file" in cli("show", listed[3]).out
    path.unlink()
    assert REJECTION in cli("show", listed[4]).out
    assert cli("show", listed[3], code=1).out.startswith("unknown")


def test_the_stores_events_are_not_read_for_an_item_that_its_log_still_has(home, cli):
    path = ferry().write(home / "logs")
    cli("run", path, "--store", "store")
    for file in home.glob("store/*/events.*.parquet"):
        file.write_bytes(b"unreadable")
    item = read_back(addresses(cli, path)[4], store="store")
    assert (item.text, item.read_from) == (REJECTION, "log")


def test_what_has_changed_or_never_was_is_unknown(home, cli):
    path = ferry().write(home / "logs")
    address = addresses(cli, path)[4]
    for invented in (
        address.replace("/0/", "/1/").partition("~")[0],
        address.replace("~", ".3~"),
        "pi:nobody/0/0123456789abcdef",
    ):
        assert cli("show", invented, "--log", path, "--json", code=1).json["status"] == "unknown"
    path.write_text(path.read_text().replace("Redis", "Kafka"))
    assert "has changed" in cli("show", address, "--log", path, code=1).out
    cli("show", "not an address", code=2)


def test_an_address_reads_back_after_its_round_is_renumbered(home, cli):
    path = ferry().write(home / "logs")
    address = addresses(cli, path)[4]
    item = cli("show", address.replace("/0/", "/1/"), "--log", path, "--json").json
    assert item["text"] == cli("show", address, "--log", path, "--json").json["text"]
    assert item["remark"] == "it is now in epoch 0, not 1"


def test_a_short_address_reads_back_from_a_log_or_the_store_unless_the_content_has_changed(home, cli):
    path = ferry().write(home / ".claude/projects/p")
    ferry("other").write(home / ".claude/projects/p")
    [short] = [item["short_address"] for item in holdover.forgotten(path)["shortlist"] if item["text"] == RULE]
    assert len(short) <= 18
    assert cli("show", f"[{short}]", "--json").json["text"] == RULE
    cli("run", path, "--store", "store")
    path.write_text(path.read_text().replace("main branch", "side branch"))
    assert "has changed" in cli("show", short, code=1).out
    path.unlink()
    item = cli("show", short, "--store", "store", "--json").json
    assert (item["text"], item["read_from"]) == (RULE, "store")


def test_an_address_reads_back_after_its_log_is_given_to_another_harness(home, cli):
    path = ferry().write(home / "logs")
    former = addresses(cli, path)[4].replace("claude-code:", "pi:")
    assert cli("show", former, "--log", path, "--json").json["text"] == REJECTION
    cli("run", path)
    path.unlink()
    assert cli("show", former, "--json").json["text"] == REJECTION


RECORDINGS = ("claude-code", "claude-code-edge", "codex", "codex-long", "codex-remote", "gemini-cli")


@pytest.mark.parametrize("name", [*RECORDINGS, "opencode", "opencode-tail", "pi", "pi-v0.74"])
def test_every_address_of_each_recording_reads_back_after_a_move_and_gzip(name, shared, home):
    read = 0
    logs = (shared / "recorded" / name / "logs").rglob("*.*")
    # They move together, as a fork's history may lie in another of them.
    moves = {path: home / f"{path.name}.gz" for path in logs if path.suffix in (".jsonl", ".json", ".db")}
    for path, moved in moves.items():
        moved.write_bytes(gzip.compress(path.read_bytes() + b"\n" * (path.suffix == ".jsonl")))
    for path, moved in moves.items():
        for session in read_log(str(path)).sessions:
            for item in manifest(framed(Found(str(path), session, []))).items:
                found = read_back(item.address, logs=[str(moved)])
                assert (found.status, len(found.text), found.cut_round) == ("found", item.size, item.round)
                read += 1
    assert read >= 8


def test_an_address_that_a_corrected_reader_no_longer_makes_reads_back_from_the_store(home, monkeypatch):
    def earlier_reader(path):
        outcome = read_log(path)
        next(event for event in outcome.sessions[0].events if event.text == REJECTION).key += " of old"
        return outcome

    ferry().write(home / "logs")
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "read_log", earlier_reader)
        for module in (plan, tasks):
            patch.setattr(module, "READERS_VERSION", 1)
        [address] = holdover.run("logs").statements.filter(text=REJECTION).collect()["address"]
    assert address not in holdover.run("logs", rescore=True).statements.collect()["address"]
    item = read_back(address)
    assert (item.text, item.read_from) == (REJECTION, "store")


def test_an_item_loses_a_secret_that_only_tool_output_gave_away(home, cli):
    log = ferry().assistant("The label reads tr0ub4dor77 now.").user("more").user("and more").compact()
    path = home / "a.jsonl"
    path.write_text(log.text().replace("edited one file", "DB_PASSWORD=tr0ub4dor77"))
    shown = [read_back(address, logs=[str(path)], context=0, redact=True).text for address in addresses(cli, path)]
    assert "The label reads [secret] now." in shown
