import socket
import threading
import time

import pytest

from holdover.llm import Failure, Model, Reply, ask_all


def ask(url, **options):
    [(_, reply)] = ask_all(Model(endpoint=url, model="m", **options), [1], lambda _: ("the text", "the prompt"))
    return reply


def error(status, kind, **headers):
    return (
        status,
        headers or {"retry-after-ms": 1},
        {"type": "error", "error": {"type": kind, "message": f"said {kind}"}},
    )


def test_openais_request(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert ask(f"{server.url}/v1", api_key_env="OPENAI_API_KEY") == Reply("A summary.")
    [request] = server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer made-up")
    messages = [{"role": "system", "content": "the prompt"}, {"role": "user", "content": "the text"}]
    assert request.body == {"model": "m", "messages": messages}


@pytest.mark.parametrize(("path", "api"), [("/v1/messages", None), ("", "anthropic")])
def test_anthropics_request(path, api, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    assert ask(server.url + path, api=api, api_key_env="ANTHROPIC_API_KEY") == Reply("A summary.")
    [request] = server.requests
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", "made-up")
    assert "anthropic-version" in request.headers
    assert (request.body["system"], request.body["max_tokens"]) == ("the prompt", 8192)


def test_passing_errors_are_tried_again_and_retry_after_is_waited_out(server):
    server.script = [
        error(529, "overloaded_error"),
        error(500, "api_error"),
        error(429, "rate_limit_error", **{"retry-after": 1}),
    ]
    assert ask(server.url, api="anthropic") == Reply("A summary.")
    assert server.requests[3].time - server.requests[2].time >= 1


@pytest.mark.parametrize(
    ("reply", "calls", "fatal"),
    [
        (error(401, "authentication_error"), 1, True),
        (error(429, "insufficient_quota"), 1, True),
        (error(429, "rate_limit_error", **{"retry-after": 86400}), 1, True),
        (error(307, "moved", location="/elsewhere"), 1, True),
        (error(400, "context_length_exceeded"), 1, False),
        (error(413, "request_too_large"), 1, False),
        (error(503, "busy"), 3, False),
        ((200, {}, {"choices": []}), 1, False),
        ((200, {}, {"choices": [{"message": {"refusal": "no"}}]}), 1, False),
    ],
)
@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_each_failure_is_retried_or_not_as_the_providers_advise(api, reply, calls, fatal, server):
    server.answer = lambda request: reply
    assert (ask(server.url, api=api, retries=2).fatal, len(server.requests)) == (fatal, calls)


def test_a_refused_key_is_not_repeated_in_the_cause(server, monkeypatch):
    monkeypatch.setenv("MINE", "made-up")
    server.answer = lambda request: error(401, "made-up")
    assert ask(server.url, api_key_env="MINE").cause == "HTTP 401: said [key]"


def test_the_newer_name_of_the_token_limit_is_used_when_asked_for(server):
    server.script = [error(400, "use max_completion_tokens")]
    assert ask(server.url, max_tokens=9) == Reply("A summary.")
    assert server.requests[1].body["max_completion_tokens"] == 9


def test_a_silent_server_times_out_and_an_absent_one_stops_the_run(server):
    server.answer = lambda request: time.sleep(1)
    assert ask(server.url, timeout=0.05, retries=0) == Failure("no reply in 0.05 s")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert ask(f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=0).fatal


def test_calls_run_side_by_side_up_to_the_bound(server):
    together, inside, most = threading.Barrier(3, timeout=30), [], []

    def answer(request):
        inside.append(1)
        most.append(len(inside))
        together.wait()
        inside.pop()
        return request.text

    server.answer = answer
    replies = ask_all(Model(endpoint=server.url, model="m", concurrency=3), "abcdefghi", lambda item: (item, None))
    assert {item: reply.text for item, reply in replies} == {item: item for item in "abcdefghi"}
    assert max(most) == 3


def chat(stop="stop", usage=None, **message):
    return 200, {}, {"choices": [{"message": {"content": "Half", **message}, "finish_reason": stop}], "usage": usage}


def message(stop="end_turn", usage=None, blocks=()):
    return 200, {}, {"content": [{"type": "text", "text": "Half"}, *blocks], "stop_reason": stop, "usage": usage}


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_nothing_of_the_environment_goes_to_another_server(api, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        for provider in ("OPENAI", "ANTHROPIC", "AZURE_OPENAI"):
            monkeypatch.setenv(f"{provider}_{name}", "ambient")
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "X-Gateway: ambient\nAuthorization: Bearer ambient")
        monkeypatch.setenv(f"{provider}_BASE_URL", f"{server.url}/ambient")
    assert ask(server.url, api=api) == Reply("A summary.")
    [request] = server.requests
    assert "ambient" not in str(request)
    assert "authorization" not in request.headers


def test_a_server_that_wants_a_key_is_explained(server):
    server.script = [error(401, "no key")]
    assert "--api-key-env" in ask(server.url).cause


def test_an_azure_deployment_gets_its_version_and_its_key_header(server, monkeypatch):
    monkeypatch.setenv("MINE", "made-up")
    path = "/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview"
    assert ask(server.url + path, api_key_env="MINE") == Reply("A summary.")
    assert (server.requests[0].path, server.requests[0].headers["api-key"]) == (path, "made-up")


@pytest.mark.parametrize(
    ("api", "reply", "cause"),
    [
        ("openai", chat("length"), "--max-tokens"),
        ("openai", chat("abort"), "did not end normally (abort)"),
        ("openai", chat(None), "did not say"),
        ("openai", chat("content_filter"), "refused"),
        ("anthropic", message("max_tokens"), "--max-tokens"),
        ("anthropic", message("pause_turn"), "did not end normally (pause_turn)"),
        ("anthropic", message("model_context_window_exceeded"), "context window"),
        ("anthropic", message("refusal"), "refused"),
    ],
)
def test_a_reply_that_did_not_end_normally_is_a_failure(api, reply, cause, server):
    server.script = [reply]
    assert cause in ask(server.url, api=api).cause


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("openai", chat("tool_calls", tool_calls=[{"function": {"name": "ls", "arguments": '{"at": "."}'}}])),
        (
            "openai",
            chat("stop", tool_calls=[{"type": "function", "function": {"name": "ls", "arguments": '{"at": "."}'}}]),
        ),
        ("anthropic", message("tool_use", blocks=[{"type": "tool_use", "name": "ls", "input": {"at": "."}}])),
    ],
)
def test_a_request_for_a_tool_is_a_reply_only_to_one_who_wants_to_see_it(api, reply, server):
    server.script = [reply, reply]
    assert ask(server.url, api=api) == Failure("the model asked for a tool")
    model = Model(endpoint=server.url, model="m", api=api)
    [(_, seen)] = ask_all(model, [1], lambda _: ("text", None), tool_requests=True)
    assert seen == Reply('Half\n[asks for tool ls: {"at": "."}]')


@pytest.mark.parametrize(
    ("api", "reply", "is_whole"),
    [
        ("openai", chat(usage={"prompt_tokens": 3000}), False),
        ("openai", chat(usage={"prompt_tokens": 3000, "prompt_tokens_details": {"cached_tokens": 2900}}), False),
        ("openai", chat(usage={"prompt_tokens": 7020}), True),
        ("openai", chat(usage={"prompt_tokens": 20, "prompt_tokens_details": {"cached_tokens": 7000}}), True),
        ("openai", chat(usage={"prompt_tokens": 0}), True),
        ("anthropic", message(usage={"input_tokens": 3000}), False),
        ("anthropic", message(usage={"input_tokens": 20, "cache_read_input_tokens": 7000}), True),
        ("anthropic", message(usage={"input_tokens": 20, "cache_creation_input_tokens": 7000}), True),
    ],
)
def test_a_server_that_cut_the_input_fails_and_cached_tokens_count_as_read(api, reply, is_whole, server):
    server.script = [reply]
    model = Model(endpoint=server.url, model="m", api=api)
    [(_, result)] = ask_all(model, [1], lambda _: ("The ledger has many more tables. " * 1000, None))
    assert result == (
        Reply("Half") if is_whole else Failure("the server cut the input, and read 3000 tokens; enlarge its context")
    )
