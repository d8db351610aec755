import socket
import threading
import time
from email.utils import formatdate

import httpx
import pytest

from holdover.llm import Failure, Model, Reply, ask_all, endpoint


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_PAUSE", 0.001)


def ask(url, **options):
    [(_, reply)] = ask_all(Model(endpoint=url, model="m", **options), [1], lambda _: ("the text", "the prompt"))
    return reply


def error(status, kind, **headers):
    return status, headers, {"type": "error", "error": {"type": kind, "message": f"said {kind}"}}


def test_openais_request(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert ask(f"{server.url}/v1") == Reply("A summary.")
    [request] = server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer made-up")
    messages = [{"role": "system", "content": "the prompt"}, {"role": "user", "content": "the text"}]
    assert request.body == {"model": "m", "messages": messages}


@pytest.mark.parametrize(("path", "api"), [("/v1/messages", None), ("", "anthropic")])
def test_anthropics_request(path, api, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    assert ask(server.url + path, api=api) == Reply("A summary.")
    [request] = server.requests
    assert (request.path, request.headers["x-api-key"], request.headers["anthropic-version"]) == (
        "/v1/messages",
        "made-up",
        "2023-06-01",
    )
    assert (request.body["system"], request.body["max_tokens"]) == ("the prompt", 8192)


def test_passing_errors_are_tried_again_and_retry_after_is_waited_out(server):
    server.script = [
        error(529, "overloaded_error"),
        error(500, "api_error"),
        error(429, "rate_limit_error", **{"retry-after": 1}),
    ]
    assert ask(server.url, api="anthropic") == Reply("A summary.")
    assert server.requests[3].time - server.requests[2].time >= 1


def test_retry_after_may_be_a_date_or_milliseconds():
    assert endpoint.retry_after(
        httpx.Headers({"retry-after": formatdate(time.time() + 100, usegmt=True)})
    ) == pytest.approx(90, abs=10)
    assert endpoint.retry_after(httpx.Headers({"retry-after-ms": "250", "retry-after": "1"})) == 0.25
    assert endpoint.retry_after(httpx.Headers({"retry-after": "soon"})) is None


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
def test_each_failure_is_retried_or_not_as_the_providers_advise(reply, calls, fatal, server):
    server.answer = lambda request: reply
    assert (ask(server.url, retries=2).fatal, len(server.requests)) == (fatal, calls)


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
        assert ask(f"http://127.0.0.1:{deaf.getsockname()[1]}").fatal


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
