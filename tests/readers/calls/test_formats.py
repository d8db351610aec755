"""What is particular to each API, gateway and kind of trace."""

import gzip
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import holdover
from call_logs import (
    FORMATS,
    WRAPPER,
    Agent,
    Call,
    asked,
    assistant,
    chosen,
    cut_by,
    genai_attributes,
    openinference_attributes,
    otlp,
    outline,
    read,
    records,
    summaries,
    user,
    write,
)
from holdover.readers import read_log
from holdover.readers.harnesses.calls import session_of

SUMMARY = "The work so far settled several matters of the ferry service."
FARES, SEATS = [asked("fares"), chosen("fares")], [asked("seats"), chosen("seats")]


def compacted(keep=2):
    agent = Agent(session_id="s1").use(asked("fares"), "read_file", {"path": "a.py"}, "1", chosen("fares"))
    return agent.talk("seats").compact(SUMMARY, keep).talk("decks", "meals").calls


def essence(sessions):
    [session] = sessions
    return [(e.key, e.block, e.kind, e.text, e.digest, e.cut_round, e.shown_to, e.timestamp) for e in session.events]


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_events(form):
    assert essence(read(records(compacted(), form))) == essence(read(records(compacted())))


def test_a_log_without_responses_is_read_from_the_next_calls():
    calls = [Call(call.messages, None) for call in compacted()]
    [session] = read(records(calls))
    assert (outline(session), cut_by(session, 1), summaries(session)) == (["scored"], FARES, [SUMMARY])


@pytest.mark.parametrize("link", ["previous_response_id", "conversation", "item_reference"])
def test_history_that_the_server_holds_is_followed(link):
    def line(step, given, reply, **request):
        output = [{"type": "message", "id": f"m{step}", **assistant([{"type": "output_text", "text": reply}])}]
        return {"request": {"model": "m", "input": given, **request}, "response": {"id": f"r{step}", "output": output}}

    kept = {"conversation": "conv"} if link == "conversation" else {}
    lines = [line(0, FARES[0], FARES[1], **kept)]
    if link == "item_reference":
        lines.append(line(1, [user(FARES[0]), {"type": link, "id": "m0"}, user(SEATS[0])], SEATS[1]))
    else:
        lines.append(line(1, SEATS[0], SEATS[1], **(kept or {link: "r0"})))
    lines += [
        line(2, "Summarise our talk.", SUMMARY, previous_response_id="r1"),
        line(3, [user(SUMMARY), user(asked("decks"))], chosen("decks")),
        line(4, asked("meals"), chosen("meals"), previous_response_id="r3"),
    ]
    [session] = read(lines)
    assert (outline(session), cut_by(session, 1), summaries(session)) == (["scored"], FARES + SEATS, [SUMMARY])
    assert [event.text for event in session.events[-2:]] == [asked("meals"), chosen("meals")]


@pytest.mark.parametrize("logged", [True, False])
@pytest.mark.parametrize("pruned", [True, False])
@pytest.mark.parametrize(("content", "rounds"), [(SUMMARY, ["scored"]), ("", ["left nothing"]), (None, [])])
def test_anthropics_compaction_block_cuts_all_before_it(content, rounds, pruned, logged):
    reply = [{"type": "compaction", "content": content}, {"type": "text", "text": SEATS[1]}]
    history = [user(FARES[0]), assistant(FARES[1]), user(SEATS[0])]
    after = [*([] if pruned and rounds else history), assistant(reply), user(asked("decks"))]
    calls = [
        (history[:1], FARES[1]),
        (history, reply if logged else None),
        (after, chosen("decks")),
        ([*after, assistant(chosen("decks")), user(asked("meals"))], chosen("meals")),
    ]
    lines = [{"session_id": "s", "request": {"messages": sent}, "response": assistant(got)} for sent, got in calls]
    [session] = read(lines)
    assert (outline(session), cut_by(session, 1)) == (rounds, [*FARES, SEATS[0]] if rounds else [])
    said = [event.text for event in session.events if event.kind == "text"]
    assert said == [text for topic in ("fares", "seats", "decks", "meals") for text in (asked(topic), chosen(topic))]


def test_openais_encrypted_compaction_is_unknown_and_keeps_the_users_messages():
    agent = Agent(system=None).talk("fares", "seats")
    kept = [user(FARES[0]), user(SEATS[0]), {"type": "compaction", "id": "cmp_1", "encrypted_content": "gAAAA"}]
    [session] = read(
        [
            *records(agent.calls, "responses"),
            {"request": {"input": agent.history}, "response": {"object": "response.compaction", "output": kept}},
            {"request": {"input": [*kept, user(asked("decks"))]}, "response": {"output": [assistant(chosen("decks"))]}},
        ]
    )
    assert (outline(session), cut_by(session, 1)) == (["summary_unreadable"], [FARES[1], SEATS[1]])
    assert len(session.events) == 6


@pytest.mark.parametrize("column", [dict, json.dumps])
def test_rows_of_litellms_table_are_read_though_each_has_an_id_of_its_own(column):
    rows = [
        {
            "request_id": f"r{step}",
            "session_id": f"made-up-{step}",
            "call_type": "acompletion",
            "startTime": line["timestamp"].replace("T", " ")[:-1],
            "messages": column({}),
            "proxy_server_request": column(line["request"]),
            "response": column(line["response"]),
        }
        for step, line in enumerate(records(compacted()))
    ]
    rows.append({"call_type": "aembedding", "startTime": 1, "proxy_server_request": {"input": [SUMMARY]}})
    [session] = read(rows[::-1])
    assert (outline(session), cut_by(session, 1)) == (["scored"], FARES)


def test_a_call_that_two_instrumentations_record_counts_once():
    calls = compacted()
    assert essence(read(records(calls, "genai") + records(calls, "openinference"))) == essence(read(records(calls)))


def test_spans_that_lost_attributes_make_no_cut():
    spans = list(map(openinference_attributes, Agent().talk("fares", "seats", "decks", "meals").calls))
    spans[-1] = dict(list(spans[-1].items())[:3] + list(spans[-1].items())[12:])
    assert list(map(outline, read([otlp(*span) for span in enumerate(spans)], "damaged"))) == [[]]


def test_a_cut_in_a_clipped_span_is_unknown():
    spans = list(map(genai_attributes, compacted()))
    for span in spans[-2:]:
        span["gen_ai.input.messages"] = span["gen_ai.input.messages"][:260]
    assert list(map(outline, read([otlp(*span) for span in enumerate(spans)], "damaged"))) == [["summary_unreadable"]]


def test_a_role_may_be_in_capitals_and_an_unknown_one_is_reported():
    text = json.dumps(records(compacted()))
    assert essence(read(json.loads(text.replace('"user"', '"USER"')))) == essence(read(json.loads(text)))
    assert "role customer" in read_log(write(json.loads(text.replace('"user"', '"customer"')))).detail


def test_a_line_that_is_not_json_is_not_said_to_be_clipped():
    path = Path(write(records(compacted())))
    path.write_text(f"```\n{path.read_text()}```\n")
    outcome = read_log(str(path))
    assert (outcome.bad_lines, "clipped" in outcome.detail, outline(outcome.sessions[0])) == (2, False, ["scored"])


def test_traces_without_content_say_what_to_turn_on():
    outcome = read_log(write([otlp(0, {"gen_ai.operation.name": "chat"})]))
    assert (outcome.status, "turn on" in outcome.detail) == ("skipped", True)


def export(layout, attributes=genai_attributes):
    spans = [{key: value for key, value in attributes(call).items() if value} for call in compacted()]
    names = sorted({key for span in spans for key in span})
    columns = {
        "map": lambda: {"attributes": pa.array([list(s.items()) for s in spans], pa.map_(pa.string(), pa.string()))},
        "json": lambda: {"SpanAttributes": list(map(json.dumps, spans))},
        "struct": lambda: {"attributes": [{name: span.get(name) for name in names} for span in spans]},
        "columns": lambda: {f"attributes.{name}": [span.get(name) for span in spans] for name in names},
    }[layout]()
    times = [datetime(2026, 3, 2, 10, 0, step, 120_000, UTC) for step in range(len(spans))]
    table = pa.table({"start_time": pa.array(times, pa.timestamp("ns", "UTC")), **columns})
    pq.write_table(table.take(list(range(len(spans)))[::-1]), "spans.parquet", row_group_size=2)
    return Path("spans.parquet")


@pytest.mark.parametrize("attributes", [genai_attributes, openinference_attributes])
@pytest.mark.parametrize("layout", ["map", "json", "struct", "columns"])
def test_a_parquet_export_reads_as_the_calls_themselves(layout, attributes):
    path = export(layout, attributes)
    Path("spans.gz").write_bytes(gzip.compress(path.read_bytes()))
    expected = essence(read(records(compacted())))
    assert [essence(read_log(name).sessions) for name in (str(path), "spans.gz")] == [expected] * 2


def test_a_damaged_parquet_file_says_so():
    path = export("map")
    content = path.read_bytes()
    path.write_bytes(content[:-20])
    outcome = read_log(str(path))
    assert (outcome.status, "cut short" in outcome.detail) == ("failed", True)
    for start in range(4, len(content), 97):
        path.write_bytes(content[:start] + b"\xff" * 9 + content[start + 9 :])
        assert "could not cope" not in (read_log(str(path)).detail or "")


def test_a_stores_own_files_are_not_logs(home):
    holdover.run(write(records(compacted())), store=home / "store")
    outcomes = [read_log(str(path)) for path in (home / "store").rglob("*.parquet")]
    assert {outcome.status for outcome in outcomes} == {"skipped"}


class Model:
    """Stands for an SDK's or LangChain's pydantic object."""

    def __init__(self, **fields):
        self.fields = fields

    def model_dump(self, **_):
        return self.fields


def test_the_documented_lines_log_calls_that_can_be_read():
    scope = {}
    exec(
        re.search(r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/any-agent.md").read_text(), re.S)[1], scope
    )
    for call in compacted():
        create = scope["logged"](lambda call=call, **_: Model(choices=[{"message": call.reply}]), session_id="s1")
        create(model="m", messages=[Model(**message) for message in call.messages])
    [session] = read_log("calls.jsonl").sessions
    assert (session.session_id, cut_by(session, 1), summaries(session)) == ("s1", FARES, [SUMMARY])


LANGCHAIN = [
    {"type": "system", "content": "Be kind."},
    {"type": "human", "content": FARES[0]},
    {"type": "ai", "content": "", "tool_calls": [{"name": "read_file", "args": {"path": "a.py"}, "id": "call_0"}]},
    {"type": "tool", "content": "1", "tool_call_id": "call_0", "status": "success"},
    {"type": "ai", "content": [{"type": "text", "text": FARES[1]}]},
]
WHOLE = Call([*compacted()[1].messages, assistant(FARES[1])], None)


@pytest.mark.parametrize(
    "messages",
    [
        WHOLE.messages,
        FORMATS["responses"](0, WHOLE)["request"]["input"],
        FORMATS["messages"](0, WHOLE)["request"]["messages"],
        LANGCHAIN,
        [Model(**message) for message in LANGCHAIN],
        [{"type": message["type"], "data": message} for message in LANGCHAIN],
        [("user", FARES[0]), *LANGCHAIN[2:]],
    ],
)
def test_a_list_of_messages_is_a_session(messages):
    assert [(event.speaker, event.text or event.target) for event in session_of(messages).events] == [
        ("user", FARES[0]),
        ("assistant", "a.py"),
        ("tool", None),
        ("assistant", FARES[1]),
    ]


def test_a_list_may_open_with_a_summary_or_be_empty_but_holds_only_messages():
    assert summaries(session_of([user(WRAPPER + SUMMARY), user(SEATS[0])])) == [SUMMARY]
    assert session_of([]).events == []
    with pytest.raises(TypeError, match="message 2"):
        session_of([user("Hello."), {"text": "Hello."}])


@pytest.mark.parametrize(
    ("output", "failed"),
    [("Exit code 1\nno", True), ("x" * 300 + "\nExit Code: 2", True), ("Process exited with code 0", False)],
)
def test_a_command_failed_if_its_output_says_so(output, failed):
    agent = Agent().use(asked("fares"), "shell", {"command": "make"}, output, chosen("fares"))
    assert session_of(agent.history).events[1].failed is failed


def test_the_task_list_is_taken_from_the_usual_tools():
    todos = [{"content": "Price cabins", "status": "pending"}, {"content": "Price seats", "status": "completed"}]
    agent = Agent().use(asked("fares"), "write_todos", {"todos": todos}, "Noted.", chosen("fares"))
    call = session_of(agent.history).events[1]
    assert (call.action, call.tasks) == ("plan", "Price cabins")
