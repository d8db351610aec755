import bz2
import gzip
import json
import lzma
import shutil
import subprocess
import sys

import pytest
import zstandard

import holdover
from harnesses import DATABASES, FORMATS, as_lines, codex, opencode_database, qwen_code, write
from holdover.readers import HARNESSES, read_log
from logs import CHOICE, REJECTION, ferry

USUAL_PLACES = {
    "claude-code": ".claude/projects/-srv-ferry/a.jsonl",
    "codex": ".codex/sessions/2026/03/02/rollout-a.jsonl",
    "pi": ".pi/agent/sessions/--srv-ferry--/a.jsonl",
    "copilot": ".copilot/session-state/a/events.jsonl",
    "gemini-cli": ".gemini/tmp/ferry/chats/session-a.jsonl",
    "qwen-code": ".qwen/projects/-srv-ferry/chats/a.jsonl",
    "openclaw": ".openclaw/agents/main/sessions/a.jsonl.reset.2026-03-02T10-00-00.000Z",
}


def documents(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


RESAVED = {
    "crlf and a byte order mark": lambda records: as_lines(records).replace("\n", "\r\n").encode("utf-8-sig"),
    "bare carriage returns": lambda records: as_lines(records).replace("\n", "\r").encode(),
    "powershell redirection": lambda records: as_lines(records).replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda records: as_lines(records).encode("utf-16-be"),
    "utf-32": lambda records: as_lines(records).encode("utf-32"),
    "blank lines, no last newline": lambda records: as_lines(records).replace("\n", "\n \n").rstrip().encode(),
    "jq": lambda records: documents(records, indent=2).encode(),
    "jq --tab -S": lambda records: documents(records, indent="\t", sort_keys=True).encode(),
    "jq -s": lambda records: json.dumps(records, indent=2).encode(),
    "jq -s -c": lambda records: json.dumps(records).encode(),
    "jq -j": lambda records: "".join(map(json.dumps, records)).encode(),
    "convertto-json": lambda records: (
        json.dumps({"value": records, "Count": 1}, indent=4).replace("<", "\\u003c").encode("utf-16")
    ),
    "times with a space": lambda records: as_lines(records).replace("2026-03-02T", "2026-03-02 ").encode(),
    "gzip": lambda records: gzip.compress(as_lines(records).encode()),
    "zstd": lambda records: zstandard.compress(as_lines(records).encode()),
    "xz": lambda records: lzma.compress(as_lines(records).encode()),
    "bzip2": lambda records: bz2.compress(as_lines(records).encode()),
}


def essence(path):
    outcome = read_log(str(path))
    assert outcome.status == "ok", outcome.detail
    [session] = outcome.sessions
    events = [(e.key, e.block, e.speaker, e.kind, e.text, e.digest, e.cut_round) for e in session.events]
    return session.store_id, events, [(round_.key, round_.unknown_reason) for round_ in session.rounds]


@pytest.mark.parametrize("harness", FORMATS)
def test_each_harness_is_told_by_content_and_loses_only_what_it_cut(harness, home):
    answer = holdover.forgotten(write(home / "nameless", FORMATS[harness]()), extractor="cues")
    assert answer["receipt"]["adapter"] == harness.partition("/")[0]
    assert (answer["compactions"], answer["dropped_total"], answer["survived_in_summary"]) == (1, 2, 1)
    assert [item["text"] for item in answer["forgotten"]] == [REJECTION]


@pytest.mark.parametrize("form", RESAVED)
@pytest.mark.parametrize("harness", FORMATS)
def test_a_log_that_was_saved_again_reads_the_same(harness, form, home):
    records = FORMATS[harness]()
    assert essence(write(home / "again.jsonl", RESAVED[form](records))) == essence(write(home / "log.jsonl", records))


def test_without_a_path_the_usual_folders_are_read(home, cli):
    for harness, place in USUAL_PLACES.items():
        # Pi's and OpenClaw's would pass for forks of one session.
        write(home / place, as_lines(FORMATS[harness]()).replace("10:00:", f"10:{len(harness):02d}:").encode())
    (home / ".local/share/opencode").mkdir(parents=True)
    opencode_database(home / ".local/share/opencode/opencode.db").close()
    cli("run")
    assert sorted(holdover.open().rounds.collect()["harness"]) == sorted([*USUAL_PLACES, "opencode"])
    assert cli("session", "forgotten", "ses_1", "--json").json["receipt"]["adapter"] == "opencode"


def test_an_encrypted_summary_is_unknown_and_never_loss(home):
    path = write(home / "log.jsonl", codex(summary=""))
    answer = holdover.forgotten(path, extractor="cues")
    assert (answer["notes"], answer["dropped_total"]) == (["summary_unreadable"], 0)
    assert {item["text"] for item in answer["unverifiable"]} == {CHOICE, REJECTION}
    store = holdover.run(path)
    assert store.fates.collect().is_empty()
    assert store.events.filter(cut_round=1).collect()["target"].to_list() == [None, "a.py"]


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("harness", DATABASES)
def test_a_databases_write_ahead_log_is_read_and_no_file_is_touched(harness, copied, home):
    (home / "live").mkdir()
    database, folder = DATABASES[harness](home / "live/a.db"), home / "live"
    if copied:
        folder = shutil.copytree(folder, home / "copy", ignore=shutil.ignore_patterns("*-shm"))

    def contents():
        # Within one process, SQLite shares the writer's own mapping of the index.
        return {path: path.name.endswith("-shm") or path.read_bytes() for path in folder.iterdir()}

    before = contents()
    assert essence(folder / "a.db") == essence(write(home / "export.json", FORMATS[harness]()))
    assert contents() == before
    database.close()


@pytest.mark.parametrize("harness", DATABASES)
def test_a_packed_database_reads_the_same_and_a_look_at_one_names_its_sessions(harness, home):
    DATABASES[harness](home / "a.db").close()
    expected = essence(home / "a.db")
    assert essence(write(home / "b.gz", gzip.compress((home / "a.db").read_bytes()))) == expected
    assert [session.store_id for session in read_log(str(home / "a.db"), max_lines=9).sessions] == [expected[0]]


@pytest.mark.parametrize(
    ("version", "subtype", "unchecked"),
    [("0.100.0", "new_kind", "0.100.0"), ("0.100.0", "rewind", None), ("0.9.0", "new_kind", None)],
)
def test_a_version_is_unchecked_if_it_is_newer_and_logs_unknown_records(version, subtype, unchecked, home):
    records = [*qwen_code(), {"type": "system", "subtype": subtype, "version": version}]
    assert read_log(str(write(home / "log.jsonl", records))).unchecked_version == unchecked


def test_the_writer_logs_a_cut_that_keeps_what_it_does_not_name(home):
    with holdover.LogWriter(home / "mine.jsonl", harness="my agent", project="/srv/ferry") as log:
        dropped = [log.message("assistant", REJECTION), log.tool_call("ls", {"path": "."}), log.message("tool", "a.py")]
        log.message("assistant", CHOICE)
    with holdover.LogWriter(home / "mine.jsonl") as log:
        log.compaction("Nothing much.", dropped, trigger="auto")
    answer = holdover.forgotten(home / "mine.jsonl")
    assert answer["receipt"]["adapter"] == "my-agent"
    assert [item["text"] for item in answer["forgotten"]] == [REJECTION]


def test_the_writer_does_not_append_to_another_kind_of_file(home):
    with pytest.raises(ValueError, match="not a log of this format"):
        holdover.LogWriter(write(home / "theirs.jsonl", codex()))


def test_every_harness_has_what_the_table_asks_for():
    for harness in HARNESSES:
        assert {"NAME", "PATTERNS", "folders", "recognises", "read"} <= vars(harness).keys()


def test_a_log_imports_no_harness_that_comes_after_its_own(home):
    path = write(home / "a.jsonl", [{"type": "file-history-snapshot"}, *ferry().records])
    program = f"import sys; from holdover.readers import read_log; print(read_log({str(path)!r}).harness, *sys.modules)"
    harness, *modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    imported = {name.split(".")[3] for name in modules if name.startswith("holdover.readers.harnesses.")}
    assert (harness, imported) == ("claude-code", {"qwen_code", "claude_code"})


@pytest.mark.parametrize("form", DATABASES)
def test_a_databases_other_sessions_are_passed_over(home, form):
    DATABASES[form](path := home / "a.db").close()
    [session] = read_log(str(path)).sessions
    assert read_log(str(path), only=session.session_id).sessions == (session,)
    assert read_log(str(path), only="another").sessions == ()
