import pytest

from harnesses import calls_of, session_of, spoken, statuses

CLOSING = "\n\nResume the prior task using the summary above. Continue."


def content(role, *parts):
    return {"role": role, "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


class QwenLog(list):
    def add(self, kind, **fields):
        """Records are named q0, q1 and so on."""
        links = {"uuid": f"q{len(self)}", "parentUuid": f"q{len(self) - 1}" if self else None, "sessionId": "s"}
        self.append({"type": kind} | links | fields)
        return self

    def user(self, *parts, **fields):
        return self.add("user", message=content("user", *parts), **fields)

    def model(self, *parts):
        return self.add("assistant", message=content("model", *parts))

    def tool(self, name, arguments, **response):
        named = {"id": f"c{len(self)}", "name": name}
        self.model({"functionCall": named | {"args": arguments}})
        return self.add("tool_result", message=content("user", {"functionResponse": named | {"response": response}}))

    def compress(self, *history, trigger="manual"):
        payload = {"info": {"triggerReason": trigger}, "compressedHistory": history}
        return self.add("system", subtype="chat_compression", systemPayload=payload)


def summary(text="Notes."):
    return content("user", text + CLOSING)


def test_calls_say_what_they_did():
    log = (
        QwenLog()
        .tool("read_file", {"file_path": "a.py"}, output="Exit Code: 1")
        .tool("edit", {"file_path": "a.py"}, error="No match")
        .tool("run_shell_command", {"command": "make"}, output="Command: make\nExit Code: 2\nSignal: (none)")
        .tool("todo_write", {"todos": [{"content": "Ship", "status": "pending"}]}, output="Done")
    )
    assert calls_of(session_of(log)) == [
        ("read", "a.py", False, None),
        ("edit", "a.py", True, None),
        ("run", "make", True, None),
        ("plan", None, False, "Ship"),
    ]


def test_the_users_words_are_found_wherever_they_are_and_no_others():
    asked = [{"question": "Which?", "header": "Queue", "options": [{"label": "Redis"}]}, {"question": "Why?"}]
    log = (
        QwenLog()
        .user("Read it.", "\n--- Content from referenced files ---", "Never this.")
        .user("Never this.", subtype="notification", provenance="system")
        .user("Go.", "<qwen:user-prompt-submit-context>Never this.</qwen:user-prompt-submit-context>")
        .user("[Received]: Stop.", subtype="mid_turn_user_message", systemPayload={"displayText": "Stop."})
        .tool("ask_user_question", {"questions": asked}, output="Answers:\n\n**Queue**: Redis\n**Question 2**: Speed")
        .tool("exit_plan_mode", {"plan": "Use Redis."}, output="User approved. You can now start coding.")
        .tool("exit_plan_mode", {"plan": "Use Kafka."}, output="Plan execution was not approved.")
    )
    assert spoken(session_of(log), "via", "question") == [
        ("Read it.", None, None),
        ("Go.", None, None),
        ("Stop.", "queue", None),
        ("Redis", "choice", "Which?"),
        ("Speed", "answer", "Why?"),
        ("Use Redis.", "plan", None),
    ]


@pytest.mark.parametrize(("trigger", "cut"), [("manual", 1), ("token_limit", None)])
def test_an_automatic_cut_spares_the_prompt_that_is_about_to_be_sent(trigger, cut):
    session = session_of(QwenLog().model("Old.").user("New.").compress(summary(), trigger=trigger))
    assert (spoken(session, "cut_round"), session.events[-1].text) == ([("Old.", 1), ("New.", cut)], "Notes.")


def test_a_tail_that_an_older_version_kept_belongs_to_the_next_round():
    history = content("user", "Notes."), content("model", "Got it. Thanks for the additional context!")
    log = QwenLog().model("Yes.").user("Sure?").model("Yes.").compress(*history, content("model", "Yes."), trigger=None)
    assert spoken(session_of(log.compress(summary("More."))), "cut_round") == [("Yes.", 1), ("Sure?", 1), ("Yes.", 2)]


def test_of_cuts_before_one_request_the_last_is_the_one_that_counts():
    log = QwenLog().model("Old.").user("New.")
    for text in ("First.", "Second.", "Third."):
        log.compress(summary(text), trigger="token_limit")
    assert spoken(session_of(log.model("On.").compress(summary())), "cut_round") == [
        ("Old.", 3),
        ("New.", 4),
        ("On.", 4),
    ]


@pytest.mark.parametrize("history", [[summary("[Summary unavailable]")], []])
def test_a_cut_without_a_summary_loses_everything(history):
    session = session_of(QwenLog().model("Old.").compress(*history))
    assert (statuses(session), spoken(session, "cut_round")) == (["scored"], [("Old.", 1)])


def test_a_fast_compression_clears_output_and_is_no_round():
    log = QwenLog().model("Old.").compress(summary()).user("Read.").tool("read_file", {}, output="text").model("Done.")
    cleared = {"functionResponse": {"id": "c3", "response": {"output": "[Old tool result content cleared]"}}}
    history = [content("user", cleared) if r["type"] == "tool_result" else r["message"] for r in log[2:]]
    session = session_of(log.compress(summary(), *history))
    assert (len(session.rounds), [event.kind for event in session.events if event.context]) == (1, ["tool_result"])


def test_a_rewind_past_a_cut_brings_its_span_back():
    log = QwenLog().model("Old.").compress(summary()).user("Left.").add("system", subtype="rewind", parentUuid="q0")
    assert [(event.context, event.aside) for event in session_of(log).events] == [
        ("restored", False),
        ("cleared", False),
        (None, True),
    ]


def test_a_subagent_is_its_own_session_and_names_its_parent():
    session = session_of(QwenLog().user("Look.", isSidechain=True, agentId="a"))
    assert (session.store_id, session.parent) == ("qwen-code:s:a", "s")
