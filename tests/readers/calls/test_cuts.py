"""What is a cut and what is not, in every format."""

import json
from itertools import chain
from random import Random

import pytest

from call_logs import (
    FORMATS,
    WRAPPER,
    Agent,
    asked,
    assistant,
    chosen,
    cut_by,
    outline,
    read,
    records,
    summaries,
    system,
    user,
)

SUMMARY = "The work so far settled several matters of the ferry service."
SECOND = "Later work settled still more matters, all of them simply."


def exchanges(*topics):
    return [text for topic in topics for text in (asked(topic), chosen(topic))]


@pytest.fixture(params=[None, "s1"], ids=["no id", "id"])
def agent(request):
    return Agent(session_id=request.param)


@pytest.mark.parametrize("logged", [True, False])
@pytest.mark.parametrize("keep", [0, 2])
@pytest.mark.parametrize("form", FORMATS)
def test_a_kept_tail_belongs_to_the_later_round(form, keep, logged, agent):
    agent.talk("fares", "seats").compact(SUMMARY, keep, logged=logged)
    agent.talk("decks", "cabins").compact(SECOND, keep, logged=logged).talk("meals")
    [session] = read(records(agent.calls, form))
    spans = [["fares"], ["seats", "decks"]] if keep else [["fares", "seats"], ["decks", "cabins"]]
    assert [cut_by(session, 1), cut_by(session, 2)] == [exchanges(*span) for span in spans]
    assert (outline(session), summaries(session)) == (["scored"] * 2, [SUMMARY, SECOND])
    assert {event.shown_to for event in session.events if event.cut_round} == (
        {len(text) for span in spans for text in exchanges(*span)} if logged else {None}
    )


@pytest.mark.parametrize("logged", [True, False])
def test_a_cut_may_keep_the_first_exchange_and_no_other(logged, agent):
    head = agent.talk("fares", "seats", "decks").history[:2]
    agent.history = head + agent.compact(SUMMARY, logged=logged).history
    [session] = read(records(agent.talk("meals", "cabins").calls))
    assert (cut_by(session, 1), summaries(session)) == (exchanges("seats", "decks"), [SUMMARY])


@pytest.mark.parametrize("form", FORMATS)
def test_a_sliding_window_loses_everything_that_it_cuts(form, agent):
    for topic in ("fares", "seats", "decks", "cabins"):
        agent.history = agent.history[-2:]
        agent.say("Go on.", chosen(topic))
    [session] = read(records(agent.calls, form))
    assert outline(session) == ["left nothing"] * 2
    assert [cut_by(session, 1), cut_by(session, 2)] == [["Go on.", chosen("fares")], ["Go on.", chosen("seats")]]


def test_a_notice_of_truncation_is_no_summary(agent):
    agent.talk("fares", "seats", "decks")
    agent.history[1:4] = [assistant("[3 earlier messages were removed]")]
    [session] = read(records(agent.talk("meals").calls))
    assert (outline(session), cut_by(session, 1)) == (["left nothing"], exchanges("fares", "seats")[1:])


def test_langchains_sentence_for_no_summary_is_total_loss(agent):
    agent.talk("fares", "seats").compact("Previous conversation was too long to summarize.", 2, logged=False)
    [session] = read(records(agent.talk("meals").calls))
    assert (outline(session), summaries(session)) == (["left nothing"], [])


def test_a_window_that_slides_below_a_summary_leaves_that_summary(agent):
    agent.talk("fares", "seats").compact(SUMMARY, 2).talk("decks")
    del agent.history[1:3]
    [session] = read(records(agent.talk("meals").calls))
    assert (cut_by(session, 2), summaries(session)) == (exchanges("seats"), [SUMMARY, SUMMARY])


@pytest.mark.parametrize("logged", [True, False])
@pytest.mark.parametrize("keep", [0, 2])
@pytest.mark.parametrize(
    "layout", ["{}\n\nSummary of the earlier conversation:\n{}", "{}\n<summary>{}</summary>\nBe kind."]
)
@pytest.mark.parametrize("form", ["chat", "messages"])
def test_a_summary_may_be_put_in_the_system_prompt(form, layout, logged, keep, agent):
    base = agent.system
    agent.system += "\nBe kind." * layout.endswith("kind.")
    for topics, summary in ((("fares", "seats"), SUMMARY), (("decks", "cabins"), SECOND)):
        agent.talk(*topics).compact(summary, keep, logged=logged)
        agent.system, agent.history = layout.format(base, summary), agent.history[1:]
    [session] = read(records(agent.talk("meals").calls, form))
    assert (outline(session), summaries(session)) == (["scored"] * 2, [SUMMARY, SECOND])


@pytest.mark.parametrize("logged", [True, False])
def test_a_summary_may_speak_of_summary_tags(logged, agent):
    summary = f"{SUMMARY} Plans go in <summary>short</summary> tags."
    [session] = read(records(agent.talk("fares", "seats").compact(summary, 2, logged=logged).talk("meals").calls))
    assert summaries(session) == [summary]


def test_a_summary_needs_no_label_where_its_summariser_is_logged(agent):
    agent.talk("fares", "seats").compact(SUMMARY, wrapper="")
    agent.history.append(assistant("Understood."))
    [session] = read(records(agent.talk("decks").compact(SECOND, wrapper="").talk("meals").calls))
    assert (summaries(session), cut_by(session, 2)) == ([SUMMARY, SECOND], exchanges("decks"))


@pytest.mark.parametrize("place", ["message", "system"])
def test_new_text_that_nothing_confirms_makes_the_round_unknown(place, agent):
    agent.talk("fares", "seats", "decks").compact(f"{SUMMARY} {SECOND}", 2, logged=False, wrapper="")
    if place == "system":
        agent.system += "\n" + agent.history.pop(0)["content"]
    [session] = read(records(agent.talk("meals").calls))
    assert outline(session) == ["span_unclear"]


@pytest.mark.parametrize("form", FORMATS)
def test_retries_edits_and_side_calls_are_no_cuts(form, agent):
    agent.talk("fares")
    agent.call([system("Name the chat."), *agent.history, user("A title?")], "Fares")
    before = agent.history
    for reply in (None, "I chose something that was then made again."):
        agent.say(asked("seats"), reply).history = before
    before = agent.talk("seats").history
    agent.talk("rafts", "flags").history = before
    agent.talk("decks")
    agent.call([system(agent.system), *agent.history[-2:], user("What might be asked next?")], "Cabins, perhaps.")
    agent.call([system("Say what this is about."), *agent.history[-2:], user("The topic?")], "Decks")
    [session] = read(records(agent.talk("cabins").compact(SUMMARY, 2).talk("meals").calls, form))
    assert (outline(session), cut_by(session, 1)) == (["scored"], exchanges("fares", "seats", "decks"))
    assert set(exchanges("rafts", "flags")) <= {event.text for event in session.events if event.aside}


def test_a_side_call_that_ends_the_log_is_no_cut(agent):
    agent.talk("fares", "seats")
    agent.call([system("Say what this is about."), *agent.history[-2:], user("The topic?")], "Seats")
    agent.call([user(f"Rate this answer: {chosen('seats')}")], "Good")
    agent.summarise(agent.history, SUMMARY)
    assert list(map(outline, read(records(agent.calls)))) == [[]]


def test_a_call_that_is_retried_after_a_cut_gives_one_round(agent):
    before = agent.talk("fares", "seats").compact(SUMMARY).history
    agent.say(asked("decks"), None).history = before
    [session] = read(records(agent.talk("decks", "meals").calls))
    assert (outline(session), cut_by(session, 1)) == (["scored"], exchanges("fares", "seats"))


def test_a_message_that_is_changed_in_place_is_no_cut(agent):
    agent.talk("fares").say(f"Documents: none.\nQuestion: {asked('seats')}", chosen("seats"))
    agent.history[2] = user(asked("seats"))
    agent.history += [user(asked("decks")), user("Reminder: three steps are left.")]
    del agent.send(chosen("decks")).history[-2]
    agent.talk("cabins").history[0] = user("Please settle something else.")
    assert list(map(outline, read(records(agent.talk("meals").calls)))) == [[]]


@pytest.mark.parametrize("form", FORMATS)
def test_a_system_prompt_may_change_with_every_call(form, agent):
    for minute, topic in enumerate(("fares", "seats", "decks", "cabins")):
        agent.system = f"It is 10:0{minute}. You look after the ferry company's booking service."
        agent.history = agent.history[-4:]
        agent.talk(topic)
    [session] = read(records(agent.calls, form))
    assert (outline(session), cut_by(session, 1)) == (["left nothing"], exchanges("fares"))


@pytest.mark.parametrize("form", FORMATS)
def test_cleared_tool_output_is_no_cut_and_is_out_of_context(form, agent):
    agent.use(asked("fares"), "read_file", {"path": "fares.py"}, "x" * 500, chosen("fares"))
    agent.use(asked("seats"), "bash", {"command": "pytest"}, "Error: no such seat", chosen("seats"))
    agent.history[2] = agent.history[2] | {"content": "[cleared]"}
    del agent.talk("decks").history[5:7]
    [session] = read(records(agent.talk("meals").calls, form))
    tools = [event for event in session.events if event.kind.startswith("tool")]
    assert (outline(session), [event.context for event in tools]) == ([], [None, *["cleared"] * 3])
    assert [(e.action, e.target, e.failed, e.result_size, e.error) for e in tools[::2]] == [
        ("read", "fares.py", False, 500, None),
        ("run", "pytest", True, 19, "Error: no such seat"),
    ]


def test_a_subagent_is_a_session_of_its_own(agent):
    brief = "Find out which ports have a ramp."
    call = {"id": "c1", "function": {"name": "task", "arguments": json.dumps({"prompt": brief})}}
    agent.talk("fares").say(asked("ports"), assistant(None) | {"tool_calls": [call]})
    Agent(session_id=agent.session_id, calls=agent.calls).use(
        brief, "grep", {"pattern": "ramp"}, "two", "Two ports do."
    )
    agent.history.append({"role": "tool", "tool_call_id": "c1", "content": "Two ports do."})
    main, helper = read(records(agent.send(chosen("ports")).compact(SUMMARY).talk("meals").calls))
    assert (cut_by(main, 1), outline(helper)) == (exchanges("fares", "ports"), [])
    assert (helper.subagent, helper.parent, main.subagent) == (True, main.session_id, False)


def test_a_fresh_start_is_a_reset_only_within_one_session(agent):
    agent.talk("fares", "seats").history = []
    sessions = read(records(agent.talk("decks", "meals").calls))
    assert list(map(outline, sessions)) == ([["left nothing"]] if agent.session_id else [[], []])


def test_a_rewind_past_a_cut_keeps_the_round_and_restores_the_text(agent):
    before = agent.talk("fares", "seats").history
    agent.compact(SUMMARY, 2).talk("decks", "cabins").history = before
    first, second = read(records(agent.talk("meals").calls))
    assert (cut_by(first, 1), outline(second)) == (exchanges("fares"), [])
    assert [event.key for event in second.events[:4]] == [event.key for event in first.events[:4]]


def test_a_log_that_begins_after_a_cut_has_an_unknown_round(agent):
    agent.talk("fares", "seats").compact(SUMMARY, 2, logged=False).talk("decks").compact(SECOND, 2).talk("meals")
    [session] = read(records(agent.calls[2:]))
    assert (outline(session), session.beginning_missing) == (["earlier_history_missing", "scored"], True)
    assert cut_by(session, 2) == exchanges("seats")


def test_a_request_for_a_summary_is_no_summary(agent):
    agent.talk("fares", "decks")
    other = Agent(calls=agent.calls).say("Write a summary of the conversation:\nA: fares?\nB: simplest.", SUMMARY)
    other.talk("seats")
    assert list(map(outline, read(records(agent.calls)))) == [[], []]


@pytest.mark.parametrize(("victim", "reason"), [(SUMMARY, "summary_unreadable"), (chosen("fares"), "span_unclear")])
def test_clipped_content_makes_the_round_unknown(victim, reason, agent):
    agent.talk("fares", "seats").compact(SUMMARY, 2).talk("meals")
    clipped = (
        f"{victim[:12]}... (litellm_truncated skipped 30 chars. Truncation is a DB storage safeguard.) ...{victim[-9:]}"
    )
    [session] = read(json.loads(json.dumps(records(agent.calls, "litellm")).replace(victim, clipped)))
    assert outline(session) == [reason]


@pytest.mark.parametrize("escape", [str, json.dumps, repr, lambda text: text.replace("<", "&lt;")])
def test_the_part_that_the_summariser_was_shown_is_marked_in_bytes(escape, agent):
    hidden, seen = "I chose the café on the quay.", '\nI rejected the "<b>" kiosk because it leaks.'
    agent.talk("fares").say("Where shall we sell?", hidden + seen).talk("seats", "decks")
    agent.call([user(f"Summarise: {escape(seen + ' '.join(exchanges('seats')))}")], SUMMARY)
    [session] = read(records(agent.compact(SUMMARY, 2, logged=False).talk("meals").calls))
    cut = [event for event in session.events if event.cut_round]
    parts = [event.text.encode()[event.shown_from : event.shown_to].decode() for event in cut]
    assert parts == ["", "", "", seen, *exchanges("seats")]


def crowd(random):
    """Agents that differ in how they compact, and share words such as "Go on." and "Done."."""
    agents = []
    for number in range(6):
        agent = Agent(session_id=random.choice([None, f"s{number}"])).say("Hello.", chosen(f"name {number}"))
        for round_ in range(random.randint(1, 3)):
            agent.talk(*(f"item {number} {round_} {step}" for step in range(random.randint(1, 3)))).say(
                "Go on.", "Done."
            )
            if number == 0:
                agent.history = agent.history[-4:]
            else:
                keep = random.choice([0, 2, 4])
                logged = keep < 4 or random.random() < 0.5
                agent.compact(f"Notes {number} on part {round_} of the work, in brief.", keep, logged=logged)
        agents.append(agent.talk(f"end {number}"))
    return agents


def rounds_of(sessions):
    return sorted(
        (outline(session), summaries(session), [cut_by(session, n + 1) for n in range(len(session.rounds))])
        for session in sessions
    )


@pytest.mark.parametrize("seed", range(30))
def test_conversations_give_the_same_rounds_interleaved_as_apart(seed):
    random = Random(seed)
    agents, form = crowd(random), random.choice(list(FORMATS))
    apart = rounds_of(session for agent in agents for session in read(records(agent.calls, form)))
    queues = [iter(agent.calls) for agent in agents]
    order = [queue for queue, agent in zip(queues, agents, strict=True) for _ in agent.calls]
    random.shuffle(order)
    mixed = records(list(map(next, order)), form)
    assert (len(apart), rounds_of(read(mixed))) == (len(agents), apart)
    random.shuffle(mixed)
    assert rounds_of(read(mixed + mixed[:5])) == apart


@pytest.mark.parametrize("swap", range(5))
def test_calls_without_times_may_be_a_little_out_of_order(swap, agent):
    agent.talk("fares", "seats", "decks").compact(SUMMARY, 2).talk("cabins", "meals")
    lines = [line | {"timestamp": None} for line in records(agent.calls)]
    lines[swap], lines[swap + 1] = lines[swap + 1], lines[swap]
    [session] = read(lines)
    assert (summaries(session), cut_by(session, 1)) == ([SUMMARY], exchanges("fares", "seats"))


def test_ids_stay_as_the_log_grows(agent):
    agent.talk("fares", "seats").compact(SUMMARY, 2).talk("decks")
    agent.call([system(agent.system), *agent.history, user("What might be asked next?")], "Cabins, perhaps.")
    lines = records(agent.talk("cabins").compact(SECOND).talk("meals").calls)

    def ids(count):
        [session] = read(lines[:count])
        events = {(event.epoch, event.key, event.block) for event in session.events}
        return {session.store_id, *events, *(round_.key for round_ in session.rounds)}

    assert all(ids(count) <= ids(len(lines)) for count in range(1, len(lines)))


def test_a_summary_with_no_trace_of_its_conversation_goes_by_its_words():
    calls = []
    first, second = Agent(calls=calls).talk("fares", "refunds"), Agent(calls=calls).talk("cabins", "blankets")
    first.compact("Both fares and refunds are settled.", logged=False).talk("meals")
    second.history = [user(f"{WRAPPER}Cabins and blankets: done.")]
    spans = [cut_by(session, 1) for session in read(records(second.talk("decks").calls))]
    assert spans == [exchanges("fares", "refunds"), exchanges("cabins", "blankets")]


@pytest.mark.parametrize("ids", [(None, None), ("a", "b")])
def test_two_equal_conversations_each_have_their_rounds(ids):
    agents = [Agent(session_id=name).talk("fares", "seats").compact(SUMMARY).talk("decks", "meals") for name in ids]
    for calls in (agents[0].calls + agents[1].calls, chain(*zip(agents[0].calls, agents[1].calls, strict=True))):
        assert rounds_of(read(records(calls))) == [(["scored"], [SUMMARY], [exchanges("fares", "seats")])] * 2


@pytest.mark.parametrize(
    "prompt", ["Summary: the kiosk hangs.\nNever restart it.", "See this.\n<details>\n<summary>Log</summary></details>"]
)
def test_a_persons_own_heading_is_no_summary(prompt, agent):
    agent.say(prompt, chosen("kiosk")).talk("fares")
    agent.history = agent.history[-2:]
    [session] = read(records(agent.say(f"{prompt} Again.", chosen("kiosk again")).calls))
    assert (outline(session), cut_by(session, 1)) == (["left nothing"], [prompt, chosen("kiosk")])


def test_a_prompt_that_is_kept_in_one_message_with_the_summary_is_not_cut(agent):
    agent.talk("fares", "seats").compact(SUMMARY, 2, wrapper=f"{asked('fares')}\n\n{WRAPPER}")
    [session] = read(records(agent.talk("decks").compact(SECOND, 2).talk("meals").calls))
    assert [cut_by(session, 1), cut_by(session, 2)] == [[chosen("fares")], [asked("fares"), *exchanges("seats")]]


def test_a_subagent_with_a_prompt_of_its_own_is_known_by_the_sessions_id():
    agent = Agent(session_id="s1").talk("fares").use(asked("ports"), "research", {}, "Two do.", chosen("ports"))
    helper = Agent("Look things up.", "s1").talk("ramps", "piers")
    main, second = read(records(agent.calls[:2] + helper.calls + agent.calls[2:]))
    assert (main.session_id, second.parent, outline(main), outline(second)) == ("s1", "s1", [], [])


def test_a_summariser_may_be_sent_only_the_head_of_the_history_as_messages(agent):
    agent.talk("fares", "seats", "decks")
    agent.call([system("You condense conversations."), *agent.history[2:4]], SUMMARY)
    [session] = read(records(agent.compact(SUMMARY, 2, logged=False, wrapper="").talk("meals").calls))
    assert (summaries(session), cut_by(session, 1)) == ([SUMMARY], exchanges("fares", "seats"))
    assert [bool(event.shown_to) for event in session.events if event.cut_round] == [False, False, True, True]


def test_a_summary_may_be_written_while_the_conversation_goes_on(agent):
    agent.summarise(agent.talk("fares", "seats").history, SUMMARY)
    agent.talk("decks", "cabins").compact(SUMMARY, 2, logged=False)
    [session] = read(records(agent.talk("meals").calls))
    assert [bool(event.shown_to) for event in session.events if event.cut_round] == [True] * 4 + [False] * 2


def test_a_summary_may_come_back_as_the_models_own_message(agent):
    agent.call([system(agent.system), *agent.talk("fares", "seats").history, user("Summarise our talk.")], SUMMARY)
    agent.history = [user("What did we do so far?"), assistant(SUMMARY)]
    [session] = read(records(agent.talk("decks").compact(SECOND).talk("meals").calls))
    assert (summaries(session), cut_by(session, 1)) == ([SUMMARY, SECOND], exchanges("fares", "seats"))
    assert cut_by(session, 2) == exchanges("decks")


def test_a_cut_after_a_call_that_overflowed_is_one_round(agent):
    agent.talk("fares", "seats").say(asked("decks"), None).history.pop()
    [session] = read(records(agent.compact(SUMMARY, 1).send(chosen("decks")).talk("meals").calls))
    assert (outline(session), cut_by(session, 1)) == (["scored"], exchanges("fares", "seats"))
    assert [event.text for event in session.events].count(asked("decks")) == 1
