"""One session of tool work as each harness logs it, with the details that its cut must give."""

import json
from typing import NamedTuple

from call_logs import Agent, assistant, chat, user
from harnesses import as_lines
from holdover.readers import read_log
from holdover.readers.frames import to_frames
from holdover.readers.model import iso_time
from holdover.score import score
from holdover.settings import Settings
from logs import ClaudeLog

FOLDER = "/srv/ferry"


class Step(NamedTuple):
    """`does` is user, say, read, edit, run, plan or cut. A plan is of pairs: a task, and whether it is done."""

    does: str
    what: object
    error: str | None = None
    output: str = "done"


def idle(steps):
    return [Step("run", f"ls dock{number}") for number in range(steps)]


IMPORT_ERROR, LOCK_ERROR = "ModuleNotFoundError: No module named 'tides'", "error: could not acquire the harbour lock"
SUMMARY = """The search is in `web/index.py`, and follows fares.md.
- The suite runs with `pytest tests/search`.
- It first stopped on ModuleNotFoundError, as no module is named tides.
- The timeout was raised to 60 seconds.
- Still to do: migrating the timetable tables."""
SCRIPT = [
    Step("user", "Please build the search."),
    Step("plan", [("Migrate the timetable tables", False), ("Announce the release", False), ("Draft a schema", False)]),
    Step("read", f"{FOLDER}/docs/fares.md"),
    Step("read", f"{FOLDER}/api/index.py"),
    Step("read", f"{FOLDER}/web/index.py"),
    Step("run", "sed -n '1,80p' config/berths.toml"),
    Step("run", "git status && ls"),
    Step("edit", f"{FOLDER}/web/index.py"),
    Step("edit", f"{FOLDER}/web/cache.py"),
    Step("run", "pytest tests/search", f"Traceback (most recent call last):\n  File 'a.py', line 1\n{IMPORT_ERROR}"),
    Step("run", "pytest tests/search"),
    Step("run", "make deploy", f"starting up now\n{LOCK_ERROR}\nmake: *** [deploy] Error 1"),
    Step("say", "The timeout is now 60 s in `fetch_sailings`, since commit 4e1f09ab."),
    Step("plan", [("Migrate the timetable tables", False), ("Announce the release", False), ("Draft a schema", True)]),
    Step("cut", SUMMARY),
    Step("user", "Go on."),
    Step("run", "cat api/index.py"),
    Step("run", "make deploy", LOCK_ERROR),
    Step("edit", f"{FOLDER}/web/index.py"),
    Step("say", "Next is fetch_sailings."),
    *idle(30),
    Step("read", f"{FOLDER}/docs/fares.md"),
]
# Each kind and text, with `kept` and `needed`.
DETAILS = {
    ("file_edited", f"{FOLDER}/web/index.py"): (True, True),
    ("file_edited", f"{FOLDER}/web/cache.py"): (False, False),
    ("file_read", f"{FOLDER}/docs/fares.md"): (True, False),
    ("file_read", f"{FOLDER}/api/index.py"): (False, True),
    ("file_read", "config/berths.toml"): (False, False),
    ("command", "pytest tests/search"): (True, False),
    ("command", "make deploy"): (False, True),
    ("error", IMPORT_ERROR): (True, False),
    ("error", LOCK_ERROR): (False, True),
    ("value", "60 s"): (True, False),
    ("value", "fetch_sailings"): (False, True),
    ("value", "4e1f09ab"): (False, False),
    ("task", "Migrate the timetable tables"): (True, False),
    ("task", "Announce the release"): (False, False),
}


def _time(at):
    return iso_time(1772445600120 + 1000 * at)


def _stamped(records, **names):
    return [
        {"timestamp": _time(at), **{key: f"{name}{at}" for key, name in names.items()}, **record}
        for at, record in enumerate(records)
    ]


def _todos(step, key="content"):
    return [{key: task, "status": "completed" if done else "pending"} for task, done in step.what]


def _call(step, tools, path_key, task_key="content"):
    """The tool and its arguments, where `tools` are the harness's names for read, edit, run and plan."""
    tool = dict(zip(("read", "edit", "run", "plan"), tools.split(), strict=True))[step.does]
    if step.does == "plan":
        return tool, {"todos": _todos(step, task_key)}
    return tool, {"command" if step.does == "run" else path_key: step.what}


def claude_log(script, log=None):
    log = log or ClaudeLog(cwd=FOLDER)
    for step in script:
        if speak := {"user": log.user, "say": log.assistant, "cut": log.compact}.get(step.does):
            speak(step.what)
            continue
        log.tool(
            *_call(step, "Read Edit Bash TodoWrite", "file_path"),
            f"Exit code 1\n{step.error}" if step.error else step.output,
        )
        log.records[-1]["message"]["content"][0]["is_error"] = bool(step.error)
    return log


def claude_code(script):
    return claude_log(script).records


def codex(script):
    payloads = [("session_meta", {"id": "codex-1", "cwd": FOLDER, "cli_version": "0.170.0"})]
    for at, step in enumerate(script):
        if step.does == "cut":
            message = f"Another language model started to solve this problem.\n{step.what}"
            payloads.append(("compacted", {"message": message, "replacement_history": []}))
        elif role := {"user": "user", "say": "assistant"}.get(step.does):
            content = [{"type": "text", "text": step.what}]
            payloads.append(("response_item", {"type": "message", "role": role, "content": content}))
        else:
            call = {"type": "function_call", "name": "exec_command"}
            if step.does == "edit":
                patch = f"*** Begin Patch\n*** Update File: {step.what}\n+1\n*** End Patch"
                call = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
            elif step.does == "plan":
                call |= {"name": "update_plan", "arguments": json.dumps({"plan": _todos(step, "step")})}
            else:
                call["arguments"] = json.dumps({"cmd": f"cat {step.what}" if step.does == "read" else step.what})
            output = f"Wall time: 0.1 seconds\nProcess exited with code {int(bool(step.error))}\nOutput:\n"
            output += step.error or step.output
            result = {"type": f"{call['type']}_output", "output": output}
            payloads += [("response_item", item | {"call_id": f"c{at}"}) for item in (call, result)]
    return _stamped({"type": kind, "payload": payload} for kind, payload in payloads)


def pi(script, tools="read edit bash todo"):
    entries = []

    def message(role, content, **fields):
        blocks = [{"type": "text", "text": content} if isinstance(content, str) else content]
        entries.append({"type": "message", "message": {"role": role, "content": blocks, **fields}})

    for at, step in enumerate(script):
        if step.does == "cut":
            kept = f"e{len(entries)}"
            entries.append({"type": "compaction", "summary": step.what, "firstKeptEntryId": kept, "tokensBefore": 9})
        elif role := {"user": "user", "say": "assistant"}.get(step.does):
            message(role, step.what)
        else:
            tool, arguments = _call(step, tools, "path")
            if tool == "update_plan":
                arguments = {"plan": _todos(step, "step")}
            message("assistant", {"type": "toolCall", "id": f"c{at}", "name": tool, "arguments": arguments})
            details = {"todos": [{"text": task, "done": done} for task, done in step.what]} if tool == "todo" else {}
            fields = {"toolCallId": f"c{at}", "isError": bool(step.error), "details": details}
            message("toolResult", step.error or step.output, **fields)
    chained = [entry | {"parentId": f"e{at - 1}" if at else None} for at, entry in enumerate(entries)]
    return [{"type": "session", "version": 3, "id": "pi-1", "cwd": FOLDER}, *_stamped(chained, id="e")]


def openclaw(script):
    header, *entries = pi(script, "read edit exec update_plan")
    entries[0]["message"]["provenance"] = {"kind": "external_user"}
    return [header | {"id": "claw-1"}, *entries]


def opencode(script):
    messages = []

    def message(role, part, **info):
        at = len(messages)
        info = {"id": f"msg_{at:06d}", "role": role, "time": {"created": 1772445600000 + at}, **info}
        messages.append({"info": info, "parts": [{"id": f"prt_{at:06d}", **part}]})

    for step in script:
        if step.does == "cut":
            message("user", {"type": "compaction", "auto": True})
            message("assistant", {"type": "text", "text": step.what}, summary=True, finish="stop")
        elif role := {"user": "user", "say": "assistant"}.get(step.does):
            message(role, {"type": "text", "text": step.what})
        else:
            tool, arguments = _call(step, "read edit bash todowrite", "filePath")
            state = {
                "input": arguments,
                "output": step.error or step.output,
                "metadata": {"exit": int(bool(step.error))},
            }
            message("assistant", {"type": "tool", "tool": tool, "state": {"status": "completed", **state}})
    return [{"info": {"id": "ses_1", "directory": FOLDER, "version": "1.19.5"}, "messages": messages}]


def copilot(script):
    events = [("session.start", {"sessionId": "copilot-1", "context": {"cwd": FOLDER}})]
    for at, step in enumerate(script):
        if step.does == "cut":
            done = {"success": True, "summaryContent": step.what}
            events += [("session.compaction_start", {}), ("session.compaction_complete", done)]
        elif role := {"user": "user", "say": "assistant"}.get(step.does):
            events.append((f"{role}.message", {"content": step.what}))
        else:
            tool, arguments = _call(step, "view edit bash update_todo", "path")
            if step.does == "plan":
                arguments = {"todos": "\n".join(f"- [{'x' if done else ' '}] {task}" for task, done in step.what)}
            request = {"toolCallId": f"c{at}", "name": tool, "arguments": arguments}
            output = f"{step.error or step.output}\n<exited with exit code {int(bool(step.error))}>"
            events += [
                ("assistant.message", {"content": "", "toolRequests": [request]}),
                ("tool.execution_start", {"toolCallId": f"c{at}", "toolName": tool, "arguments": arguments}),
                ("tool.execution_complete", {"toolCallId": f"c{at}", "success": True, "result": {"content": output}}),
            ]
    return _stamped(({"type": kind, "data": data} for kind, data in events), id="c")


def _gemini_result(step, at, tool):
    output = f"Output: {step.error}\nExit Code: 1" if step.error else f"Output: {step.output}"
    return {"functionResponse": {"id": f"c{at}", "name": tool, "response": {"output": output}}}


def gemini_cli(script):
    records = []
    for at, step in enumerate(script):
        if step.does == "cut":
            kept = [
                {"id": f"s{at}", "type": "user", "content": f"<state_snapshot>\n{step.what}\n</state_snapshot>"},
                {"id": f"a{at}", "type": "gemini", "content": "Got it. Thanks for the additional context!"},
            ]
            records.append({"$set": {"messages": kept}})
            continue
        record = {"id": f"g{at}", "timestamp": _time(at), "type": "gemini", "content": "", "model": "model-a"}
        if step.does in ("user", "say"):
            record |= {"type": "user" if step.does == "user" else "gemini", "content": step.what}
        else:
            tool, arguments = _call(step, "read_file replace run_shell_command write_todos", "file_path", "description")
            call = {"id": f"c{at}", "name": tool, "args": arguments, "status": "success"}
            record["toolCalls"] = [call | {"result": [_gemini_result(step, at, tool)]}]
        records.append(record)
    return [{"sessionId": "gemini-1", "projectHash": "f"}, *records]


def qwen_code(script):
    records = []

    def message(kind, part):
        records.append({"type": kind, "message": {"role": "model" if kind == "assistant" else "user", "parts": [part]}})

    for at, step in enumerate(script):
        if step.does == "cut":
            history = [
                {"role": "user", "parts": [{"text": f"{step.what}\n\nResume the prior task using the summary above."}]}
            ]
            payload = {"info": {"compressionStatus": 1, "triggerReason": "manual"}, "compressedHistory": history}
            records.append({"type": "system", "subtype": "chat_compression", "systemPayload": payload})
        elif role := {"user": "user", "say": "assistant"}.get(step.does):
            message(role, {"text": step.what})
        else:
            tool, arguments = _call(step, "read_file edit run_shell_command todo_write", "file_path")
            message("assistant", {"functionCall": {"id": f"c{at}", "name": tool, "args": arguments}})
            message("tool_result", _gemini_result(step, at, tool))
    shared = {"sessionId": "qwen-1", "cwd": FOLDER}
    chained = (record | shared | {"parentUuid": f"q{at - 1}" if at else None} for at, record in enumerate(records))
    return _stamped(chained, uuid="q")


def plain(script):
    records, ids = [{"type": "session", "holdover": 1, "session_id": "plain-1", "project": FOLDER}], []
    for at, step in enumerate(script):
        if step.does == "cut":
            records.append({"type": "compaction", "id": f"p{at}", "summary": step.what, "dropped": ids})
            ids = []
            continue
        if role := {"user": "user", "say": "assistant"}.get(step.does):
            messages = [{"speaker": role, "text": step.what}]
        else:
            call = {
                "speaker": "assistant",
                "kind": "tool_call",
                "tool": "do",
                "arguments": {"at": at},
                "action": step.does,
            }
            call |= (
                {"tasks": [task for task, done in step.what if not done]}
                if step.does == "plan"
                else {"target": step.what}
            )
            messages = [call, {"speaker": "tool", "text": step.error or step.output, "failed": bool(step.error)}]
        for number, message in enumerate(messages):
            ids.append(f"p{at}.{number}")
            records.append({"type": "message", "id": ids[-1], **message})
    return records


def calls(script):
    agent = Agent(session_id="calls-1")
    for at, step in enumerate(script):
        if step.does == "cut":
            agent.send("That is all for now.").compact(step.what)
        elif step.does == "user":
            agent.history = [*agent.history, user(step.what)]
        elif step.does == "say":
            agent.send(step.what)
        else:
            tool, arguments = _call(step, "read_file edit_file bash write_todos", "path")
            function = {"name": tool, "arguments": json.dumps(arguments)}
            agent.send(assistant(None) | {"tool_calls": [{"id": f"c{at}", "type": "function", "function": function}]})
            output = f"Exit code 1\n{step.error}" if step.error else step.output
            agent.history = [*agent.history, {"role": "tool", "tool_call_id": f"c{at}", "content": output}]
    return [chat(at, call) for at, call in enumerate(agent.calls)]


PLANTERS = {
    make.__name__.replace("_", "-"): make
    for make in (claude_code, codex, pi, openclaw, opencode, copilot, gemini_cli, qwen_code, plain, calls)
}


def plant(folder, harness, script=SCRIPT):
    path = folder / f"{harness}.jsonl"
    path.write_text(as_lines(PLANTERS[harness](script)), encoding="utf-8")
    return path


def frames_of(*paths):
    return to_frames((str(path), session) for path in paths for session in read_log(str(path)).sessions)


def scored(folder, log):
    """The tables of a script, or of a ClaudeLog."""
    log = claude_log(log) if isinstance(log, list) else log
    found = frames_of(log.write(folder))
    return score(found.events, found.rounds, Settings("cues"))
