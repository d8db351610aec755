"""Records a real LangChain agent with `SummarizationMiddleware`, which talks to a mock on loopback.

usage: python record.py litellm|genai|openinference OUT      `recorded/README.md` lists the packages that it needs
"""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

os.environ |= {"OPENAI_API_KEY": "made-up", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LANGSMITH_TRACING": "false"}

BEDS = ("tomato", "basil", "pepper", "melon", "fennel", "radish", "celery", "sorrel", "garlic", "endive")
TOOL_TURNS = (1, 6)


def prompt(bed):
    return f"Plan the {bed} bed. Never water the {bed} bed at noon."


def answer(bed):
    notes = " ".join(f"Row {row} of the {bed} bed has dry soil near the <north> wall & gate." for row in range(75))
    return f"I chose drip lines for the {bed} bed.\n{notes}\nI rejected sprinklers for the {bed} bed."


class Mock(BaseHTTPRequestHandler):
    summaries = 0

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        last = messages[-1]
        bed = next((bed for bed in BEDS if bed in last["content"]), "")
        if "Context Extraction Assistant" in last["content"]:
            Mock.summaries += 1
            message = {"content": f"Greenhouse notes, part {Mock.summaries}.\nI chose drip lines for the melon bed."}
        elif last["role"] == "user" and BEDS.index(bed) in TOOL_TURNS:
            function = {"name": "read_file", "arguments": json.dumps({"path": f"beds/{bed}.txt"})}
            message = {"content": None, "tool_calls": [{"id": f"call_{bed}", "type": "function", "function": function}]}
        else:
            message = {"content": answer(bed)}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        usage = {"prompt_tokens": len(str(messages)) // 4, "completion_tokens": 9, "total_tokens": 9}
        reply = {"id": f"chatcmpl-{time.time_ns()}", "object": "chat.completion", "created": int(time.time())}
        body = json.dumps(reply | {"model": "mock", "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def through_litellm(url, write):
    import litellm
    from langchain_litellm import ChatLiteLLM
    from litellm.integrations.custom_logger import CustomLogger

    class ToFile(CustomLogger):
        def log_success_event(self, kwargs, response_obj, start_time, end_time):
            write(kwargs["standard_logging_object"])

    litellm.telemetry, litellm.callbacks = False, [ToFile()]
    return ChatLiteLLM(model="openai/gpt-4o-mini", api_base=url)


def through_traces(kind, url, write):
    from google.protobuf.json_format import MessageToDict
    from langchain_openai import ChatOpenAI
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter

    class ToFile(SpanExporter):
        def export(self, spans):
            write(MessageToDict(encode_spans(spans)))

    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(ToFile()))
    if kind == "genai":
        os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
        from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor as Instrumentor
    else:
        from openinference.instrumentation.langchain import LangChainInstrumentor as Instrumentor
    Instrumentor().instrument(tracer_provider=provider)
    return ChatOpenAI(model="mock", base_url=url)


def main(kind, path):
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware
    from langgraph.checkpoint.memory import InMemorySaver

    def read_file(path: str) -> str:
        """Read a file."""
        return f"{path}: twelve rows"

    def write(record):
        with open(path, "a") as file:
            file.write(json.dumps(record, default=str) + "\n")

    server = HTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    model = through_litellm(url, write) if kind == "litellm" else through_traces(kind, url, write)
    summariser = SummarizationMiddleware(model, trigger=("messages", 12), keep=("messages", 3))
    agent = create_agent(
        model,
        [read_file],
        system_prompt="You plan a greenhouse.",
        middleware=[summariser],
        checkpointer=InMemorySaver(),
    )
    for bed in BEDS:
        state = agent.invoke({"messages": [("user", prompt(bed))]}, {"configurable": {"thread_id": "greenhouse"}})
        print([message.text[:24] for message in state["messages"]])
    # LiteLLM logs from a thread of its own.
    time.sleep(2)


if __name__ == "__main__":
    main(*sys.argv[1:])
