"""Invented logs of model calls. An `Agent` makes the calls, and each of `FORMATS` writes them as records."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from holdover.readers import read_log
from logs import CHOICE, REJECTION

WRAPPER = "Here is a summary of the conversation to date:\n\n"


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


@dataclass
class Call:
    """In the shape of OpenAI's Chat API."""

    messages: list
    reply: dict | None
    session_id: str | None = None


@dataclass
class Agent:
    """Tests change `history` and `system` as a client would. Agents that share `calls` share a log."""

    system: str | None = "You look after the ferry company's booking service."
    session_id: str | None = None
    calls: list = field(default_factory=list)
    history: list = field(default_factory=list)

    def call(self, messages, reply):
        self.calls.append(Call(messages, assistant(reply) if isinstance(reply, str) else reply, self.session_id))
        return reply

    def send(self, reply):
        self.call([system(self.system)] * bool(self.system) + self.history, reply)
        self.history = [*self.history, self.calls[-1].reply]
        return self

    def say(self, prompt, reply):
        self.history = [*self.history, user(prompt)]
        return self.send(reply)

    def talk(self, *topics):
        for topic in topics:
            self.say(asked(topic), chosen(topic))
        return self

    def use(self, prompt, tool, arguments, output, reply):
        name = f"call_{len(self.calls)}"
        call = {"id": name, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self.say(prompt, assistant(None) | {"tool_calls": [call]})
        self.history.append({"role": "tool", "tool_call_id": name, "content": output})
        return self.send(reply)

    def summarise(self, messages, summary):
        """The summariser's own call, which is sent a transcript."""
        transcript = "\n".join(f"{message['role']}: {message['content']}" for message in messages)
        return self.call([user(f"Summarise this.\n\n{transcript}")], summary)

    def compact(self, summary, keep=0, *, logged=True, wrapper=WRAPPER):
        cut = len(self.history) - keep
        if logged:
            self.summarise(self.history[:cut], summary)
        self.history = [user(wrapper + summary), *self.history[cut:]]
        return self


def asked(topic):
    return f"Please settle the matter of the {topic}."


def chosen(topic):
    return f"I chose the simplest design for the {topic} today."


def _seconds(step):
    return 1772445600.12 + step


def _time(step):
    return datetime.fromtimestamp(_seconds(step), UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _line(step, call, request, response):
    record = {"timestamp": _time(step), "request": {"model": "model-a", **request}, "response": call.reply and response}
    return record | ({"session_id": call.session_id} if call.session_id else {})


def _tool_calls(message):
    return [(call["id"], *call["function"].values()) for call in message.get("tool_calls", ())]


def _completion(step, call):
    return {"id": f"chatcmpl-{step}", "object": "chat.completion", "choices": [{"index": 0, "message": call.reply}]}


def chat(step, call):
    return _line(step, call, {"messages": call.messages}, _completion(step, call))


def responses(step, call):
    def items(message):
        if message["role"] == "tool":
            return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
        kind = "output_text" if message["role"] == "assistant" else "input_text"
        said = {"type": "message", "role": message["role"], "content": [{"type": kind, "text": message["content"]}]}
        return [said] * bool(message["content"]) + [
            {"type": "function_call", "call_id": name, "name": tool, "arguments": arguments}
            for name, tool, arguments in _tool_calls(message)
        ]

    response = {"id": f"resp_{step}", "object": "response", "output": call.reply and items(call.reply)}
    return _line(step, call, {"input": [item for message in call.messages for item in items(message)]}, response)


def messages(step, call):
    def turn(message):
        if message["role"] == "tool":
            return user(
                [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]
            )
        blocks = [{"type": "text", "text": message["content"]}] * bool(message["content"]) + [
            {"type": "tool_use", "id": name, "name": tool, "input": json.loads(arguments)}
            for name, tool, arguments in _tool_calls(message)
        ]
        return {"role": message["role"], "content": blocks}

    turns = [turn(message) for message in call.messages if message["role"] != "system"]
    turns[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    prompts = [{"type": "text", "text": m["content"]} for m in call.messages if m["role"] == "system"]
    response = call.reply and {"id": f"msg_{step}", "type": "message", **turn(call.reply)}
    return _line(step, call, {"system": prompts, "messages": turns}, response)


def litellm(step, call):
    names = {"id": f"chatcmpl-{step}", "trace_id": f"trace-{step}", "session_id": call.session_id or ""}
    content = {"messages": call.messages, "response": _completion(step, call) if call.reply else {}}
    return names | {"call_type": "acompletion", "startTime": _seconds(step), "model": "model-a"} | content


def genai_attributes(call):
    def in_parts(message):
        if message["role"] == "tool":
            parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}]
        else:
            parts = [{"type": "text", "content": message["content"]}] * bool(message["content"])
        parts += [
            {"type": "tool_call", "id": i, "name": n, "arguments": json.loads(a)} for i, n, a in _tool_calls(message)
        ]
        return {"role": message["role"], "parts": parts}

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "model-a",
        "gen_ai.conversation.id": call.session_id,
        "gen_ai.input.messages": json.dumps(list(map(in_parts, call.messages))),
        "gen_ai.output.messages": call.reply and json.dumps([in_parts(call.reply)]),
    }


def openinference_attributes(call):
    """The flattened form alone, as where the raw request is hidden."""
    found = {"openinference.span.kind": "LLM", "llm.model_name": "model-a", "session.id": call.session_id}
    for side, listed in (("input", call.messages), ("output", [call.reply] if call.reply else [])):
        for number, message in enumerate(listed):
            key = f"llm.{side}_messages.{number}.message"
            found |= {f"{key}.{name}": message.get(name) for name in ("role", "content", "tool_call_id")}
            for at, values in enumerate(_tool_calls(message)):
                names = (f"{key}.tool_calls.{at}.tool_call.{n}" for n in ("id", "function.name", "function.arguments"))
                found |= dict(zip(names, values, strict=True))
    return found


def otlp(step, attributes):
    span = {
        "traceId": f"{step:032x}",
        "startTimeUnixNano": f"{round(_seconds(step) * 1000)}000000",
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items() if value],
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def genai(step, call):
    return otlp(step, genai_attributes(call))


def openinference(step, call):
    return otlp(step, openinference_attributes(call))


FORMATS = {write.__name__: write for write in (chat, responses, messages, litellm, genai, openinference)}


def records(calls, form="chat"):
    return [FORMATS[form](step, call) for step, call in enumerate(calls)]


def ferry_calls():
    """CHOICE and REJECTION are cut, and the summary quotes CHOICE."""
    agent = Agent().say("Please build the ticket search for the café kiosk.", f"{CHOICE} {REJECTION}")
    return agent.compact(f"- {CHOICE}", logged=False).say("Carry on, please.", "Done.").calls


# The small conversation of `harnesses.py` in each format. The harness of them all is `calls`.
CALL_LOGS = {f"calls-{form}": lambda form=form: records(ferry_calls(), form) for form in FORMATS}


def write(lines):
    """In the working folder."""
    Path("calls.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return "calls.jsonl"


def read(lines, status="ok"):
    outcome = read_log(write(lines))
    assert outcome.status == status, outcome.detail
    return outcome.sessions


def outline(session):
    return [round_.unknown_reason or ("left nothing" if round_.left_nothing else "scored") for round_ in session.rounds]


def cut_by(session, number):
    return [event.text for event in session.events if event.cut_round == number and event.kind == "text"]


def summaries(session):
    return [event.text for event in session.events if event.kind == "summary"]
