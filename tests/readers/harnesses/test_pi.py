"""Pi, and the two harnesses that are built on it: oh-my-pi and OpenClaw."""

import json

import pytest
import zstandard

import holdover
from harnesses import (
    as_lines,
    calls_of,
    openclaw,
    openclaw_archive,
    openclaw_database,
    session_of,
    spoken,
    statuses,
    write,
)
from holdover.readers import read_log, usual_files
from logs import REJECTION


class PiLog(list):
    def __init__(self, **header):
        self.append({"type": "session", "id": "s", "timestamp": "2026-03-02T10:00:00.000Z", "cwd": "/srv"} | header)

    def add(self, kind, **fields):
        """Entries are named e1, e2 and so on."""
        step = len(self)
        time, parent = f"2026-03-02T10:00:{step:02d}.000Z", f"e{step - 1}" if step > 1 else None
        self.append({"type": kind, "id": f"e{step}", "parentId": parent, "timestamp": time} | fields)
        return self

    def say(self, role, content, entry=None, **message):
        return self.add("message", message={"role": role, "content": content, **message}, **entry or {})

    def tool(self, name, arguments, **result):
        call = {"type": "toolCall", "id": f"c{len(self)}", "name": name, "arguments": arguments}
        return self.say("assistant", [call]).say("toolResult", "output", toolCallId=call["id"], **result)

    def compact(self, summary="Notes.", **fields):
        return self.add("compaction", summary=summary, tokensBefore=9, **fields)


def claw():
    return PiLog(cwd="/home/me/.openclaw/workspace")


def test_calls_say_what_they_did():
    phases = [{"tasks": [{"content": "Ship", "status": "blocked"}, {"content": "Port", "status": "abandoned"}]}]
    log = (
        PiLog()
        .tool("read", {"path": "a.py:10-20"})
        .tool("edit", {"input": "*** Begin Patch\n[a.py#1F]\n+x\n[b.py#2A]\n+y"})
        .tool("bash", {"command": "make"}, isError=True)
        .tool("exec", {"command": "make"}, details={"status": "completed", "exitCode": 2})
        .tool("todo", {}, details={"phases": phases})
        .tool("todo", {}, details={"todos": [{"text": "Test", "done": False}, {"text": "Build", "done": True}]})
        .tool("progress_card", {"plan": [{"step": "Lint", "status": "pending"}]})
    )
    assert calls_of(session_of(log)) == [
        ("read", "a.py", False, None),
        ("edit", "a.py\nb.py", False, None),
        *[("run", "make", True, None)] * 2,
        *[("plan", None, False, tasks) for tasks in ("Ship", "Test", "Lint")],
    ]


@pytest.mark.parametrize(
    ("tool", "details", "said"),
    [
        ("question", {"answer": "Redis"}, [("Redis", "choice")]),
        ("questionnaire", {"answers": [{"id": "q", "label": "Neither"}]}, [("Neither", "answer")]),
        ("ask", {"selectedOptions": ["Redis"], "note": "For now"}, [("Redis", "choice"), ("For now", "answer")]),
        ("ask", {"results": [{"id": "q", "selectedOptions": ["Redis"], "timedOut": True}]}, []),
        ("ask_user", {"status": "answered", "answers": {"answers": {"q": ["Redis"]}}}, [("Redis", "choice")]),
    ],
)
def test_an_answer_is_the_users(tool, details, said):
    asked = {"id": "q", "question": "Which queue?", "options": [{"label": "Redis"}]}
    session = session_of(PiLog().tool(tool, asked if tool == "question" else {"questions": [asked]}, details=details))
    assert spoken(session, "via", "speaker", "question") == [(*reply, "user", "Which queue?") for reply in said]


def test_what_a_fork_or_an_app_sends_as_the_user_is_injected():
    log = PiLog().say("user", "Go on.", synthetic=True).say("user", "Retry.", attribution="agent")
    log.say("user", '<skill name="a" location="b">Always lint.</skill>Fix it.').say(
        "user", "<app_rules>No.</app_rules>Hi."
    )
    log.add("custom_message", content="Always test.", attribution="user", details={"args": "Only the parser."})
    session = session_of(log)
    assert (session.harness, spoken(session)) == ("pi", ["Fix it.", "Hi.", "Only the parser."])


@pytest.mark.parametrize(
    ("entry", "status"),
    [
        ({"type": "compaction", "summary": " "}, "scored"),
        ({"type": "reset_boundary"}, "scored"),
        ({"type": "reset", "reason": "idle"}, "scored"),
        ({"type": "compaction"}, "summary_missing"),
        (
            {"type": "compaction", "summary": "[Superseded compaction summary elided after a newer one]"},
            "summary_missing",
        ),
        (
            {"type": "compaction", "summary": "See.", "preserveData": {"snapcompact": {"frames": []}}},
            "summary_unreadable",
        ),
    ],
)
def test_a_cut_that_left_nothing_is_scored_and_one_that_cannot_be_read_is_not(entry, status):
    session = session_of(PiLog().say("user", "Old.").add(entry["type"], **entry).say("user", "New."))
    assert (statuses(session), spoken(session, "cut_round")) == ([status], [("Old.", 1), ("New.", None)])


def test_a_reset_can_keep_a_tail_and_one_of_nothing_is_no_round():
    log = claw().add("reset").say("user", "Old.").say("user", "Kept.").add("reset", firstKeptEntryId="e3")
    assert spoken(session_of(log), "cut_round") == [("Old.", 1), ("Kept.", None)]


def test_a_branch_from_before_a_cut_brings_back_that_span_alone():
    log = PiLog().say("user", "One.").compact("First.").say("user", "Two.").say("user", "Three.").compact("Second.")
    session = session_of(log.say("user", "Four.", {"parentId": "e3"}))
    assert [(event.text, event.cut_round, event.context) for event in session.events] == [
        ("One.", 1, None),
        ("First.", None, None),
        ("Two.", 2, "restored"),
        ("Three.", 2, None),
        ("Second.", None, "cleared"),
        ("Four.", None, None),
    ]


def test_the_latest_edit_of_a_message_is_cut_in_its_place():
    log = PiLog().say("assistant", "Long.").say("user", "Kept.")
    for text in ("Shorter.", "Short."):
        log.add("context_edit", targetId="e1", replacement={"content": text})
    session = session_of(log.compact(firstKeptEntryId="e2"))
    assert spoken(session, "speaker", "cut_round") == [("Kept.", "user", None), ("Short.", "assistant", 1)]


def test_pruned_output_is_not_in_context():
    log = claw().tool("read", {}, prunedAt=1).tool("read", {}).tool("read", {})
    log.add("custom", customType="openclaw.cache-ttl", data={"prunedToolResults": [{"key": "tool:c3:1772445600000"}]})
    assert [e.context for e in session_of(log).events if e.kind == "tool_result"] == ["cleared", "cleared", None]


def test_a_subagent_names_its_parent_and_a_fork_has_none():
    fork = PiLog(parentSession="/s/2026-03-02T10-00-00-000Z_abc-1.jsonl").say("user", "Look.")
    assert session_of(fork).parent is None
    assert session_of(fork.add("session_init")).parent == "abc-1"


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ('[Wed 2026-09-02 09:00 UTC] A subagent task "Never lint" just completed successfully.', []),
        ("Read HEARTBEAT.md if it exists (workspace context). Do not infer old tasks.", []),
        ("Check the mail, or reply HEARTBEAT_OK.\nCurrent time: Wednesday", []),
        ("System: [2026-09-02 09:00:00 UTC] Exec done\n\n[OpenClaw heartbeat poll]", []),
        ("[cron:1f Morning] Always send the digest.", []),
        ("[Queued announce messages while agent was busy]\n\n---\nQueued #1\nNever mind.", []),
        ("[Telegram Ann id:1 +2m 2026-09-02 09:00 UTC] Use Redis.\n[message_id: 7]", ["Use Redis."]),
        ("System: [2026-09-02 09:00:00 UTC] Exec done\n\nUse Redis.", ["Use Redis."]),
        ("Sender (untrusted metadata):\n```json\n{}\n```\n\n[Wed 2026-09-02 09:00 UTC] Use Redis.", ["Use Redis."]),
        ("Use Redis.\n\nContext: ⟦openclaw:ctx⟧\nNever this.\n\nNor this.", ["Use Redis."]),
        ('A cron job "backup" fails every night.', ['A cron job "backup" fails every night.']),
        ("System: [2026-09-02 09:00 UTC] Audit:\n- a.md\n\nRead it.\n\n[Wed 2026-09-02 09:00 UTC] Go.", ["Go."]),
        ("[Queued messages while agent was busy]\n\n---\nQueued #1\nGo.\n\n---\nQueued #2\nStop.", ["Go.", "Stop."]),
        ("Why does HEARTBEAT_OK show up [at 9]?", ["Why does HEARTBEAT_OK show up [at 9]?"]),
    ],
)
def test_only_a_persons_words_in_an_openclaw_message_are_the_users(text, typed):
    session = session_of(claw().say("user", text))
    assert (session.harness, [words.strip() for words in spoken(session)]) == ("openclaw", typed)


def test_a_session_keeps_its_ids_when_it_turns_out_to_be_openclaws():
    def ids(session):
        return {(e.key, e.block, e.epoch) for e in session.events} | {round_.key for round_ in session.rounds}

    log = PiLog().say("user", "[Wed 2026-09-02 09:00 UTC] Use Redis.").compact()
    as_pi, as_claw = session_of(log), session_of(log, ".openclaw/agents/main/sessions/s.jsonl")
    assert (as_pi.store_id, as_claw.store_id) == ("pi:s", "openclaw:s")
    assert ids(as_pi) < ids(as_claw)


def test_a_session_that_was_stored_as_pis_counts_once_and_its_addresses_read_back(home, cli):
    log = PiLog().say("assistant", REJECTION).compact()
    [address] = holdover.run(write(home / "s.jsonl", log), extractor="cues").statements.collect()["address"]
    store = holdover.run(write(home / "s.jsonl", log.say("user", "[OpenClaw heartbeat poll]")), extractor="cues")
    assert address.startswith("pi:s/")
    assert (store.sessions.collect()["harness"].to_list(), store.statements.collect().height) == (["openclaw"], 1)
    assert cli("show", address, "--json").json["text"] == REJECTION


def test_history_that_a_rewrite_logs_again_counts_once():
    log = claw()
    for start in (None, None):
        log.say("user", "One.", {"parentId": start}, timestamp=1).say("assistant", "Two.", timestamp=2)
        log.compact(firstKeptEntryId=f"e{len(log) - 1}")
    session = session_of(log.compact("Later."))
    assert (statuses(session), spoken(session, "cut_round")) == (["scored"] * 2, [("One.", 1), ("Two.", 2)])
    assert [event.context for event in session.events if event.kind == "summary"] == [None, None]


def test_a_superseded_message_a_left_branch_and_a_side_note_belong_to_no_span():
    log = claw().say("user", "Draft.").say("user", "Final.", {"supersedesEntryId": "e1"}).say("user", "Left.")
    log.add("leaf", targetId="e2").say("assistant", "Beside.", {"appendMode": "side"})
    log.say("assistant", "Delivered.", provider="openclaw", model="delivery-mirror")
    assert spoken(session_of(log.compact()), "cut_round") == [("Final.", 1)]


def test_what_openclaws_agent_sends_by_a_tool_is_its_words():
    log = claw().tool("message", {"action": "send", "message": "I chose Redis."})
    assert spoken(session_of(log), "speaker") == [("I chose Redis.", "assistant")]


def test_a_session_that_a_backup_holds_as_an_archive_is_read(home):
    database = openclaw_database(home / "a.db")
    [live] = read_log(str(home / "a.db")).sessions
    database.executescript(
        "DELETE FROM transcript_events; CREATE TABLE session_transcript_cold_archives (archive_blob)"
    )
    archive = zstandard.compress(as_lines(openclaw_archive()).encode())
    database.execute("INSERT INTO session_transcript_cold_archives VALUES (?)", (archive,))
    database.close()
    [cold] = read_log(str(home / "a.db")).sessions
    assert (cold.store_id, spoken(cold, "key", "cut_round")) == (live.store_id, spoken(live, "key", "cut_round"))


def test_a_checkpoint_copy_is_skipped(home):
    assert read_log(str(write(home / "s.checkpoint.1f.jsonl", openclaw()))).status == "skipped"


def test_openclaws_subagents_name_their_parents(home):
    database = openclaw_database(home / "a.db")
    windows = [
        ("old", "main", None, 8),
        ("then", "main", None, 9),
        ("claw-1", "sub", "main", 10),
        ("new", "main", None, 11),
    ]
    database.executemany("INSERT INTO session_windows VALUES (?, ?, ?, ?)", windows)
    database.close()
    assert read_log(str(home / "a.db")).sessions[0].parent == "then"
    index = {"main": {"sessionId": "then"}, "sub": {"sessionId": "s", "spawnedBy": "main"}}
    (home / "sessions.json").write_text(json.dumps(index))
    assert session_of(PiLog().say("user", "[Subagent Context] You are running as a subagent.")).parent == "then"


def test_the_forks_folders_are_among_the_usual_ones(home):
    places = [".omp/agent/sessions/-srv/a.jsonl", ".openclaw-work/agents/main/agent/openclaw-agent.sqlite"]
    assert {write(home / place, b"") for place in places} == set(usual_files())
