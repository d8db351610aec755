"""A model behind an OpenAI-compatible or Anthropic endpoint. It is offered no tools, and none is ever run."""

import contextlib
import json
import os
import random
import threading
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from holdover.errors import UsageError
from holdover.llm import Failure, Model, Reply

_PATHS = {"openai": "/chat/completions", "anthropic": "/messages"}
_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
# Anthropic requires a limit.
_ANTHROPIC_MAX_TOKENS = 8192
_PASSING = (408, 409, 429)
_ABOUT_ONE_REQUEST = (400, 413, 422)
FIRST_PAUSE, MAX_PAUSE, MAX_RETRY_AFTER = 0.5, 30.0, 600.0


class EndpointClient:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._api, self._url = _locate(model.endpoint or "", model.api)
        if model.api_key_env and not os.environ.get(model.api_key_env):
            raise UsageError(f"the variable {model.api_key_env} holds no key")
        self._key = os.environ.get(model.api_key_env or _KEY_VARIABLES[self._api], "").strip()
        headers = {"anthropic-version": "2023-06-01"} if self._api == "anthropic" else {}
        if self._key:
            headers |= {"x-api-key": self._key} if headers else {"authorization": f"Bearer {self._key}"}
        # Text for a model on this machine must not go through a proxy. Redirects are not followed either.
        local = self._url.host in ("localhost", "::1") or self._url.host.startswith("127.")
        self._http = httpx.Client(headers=headers, timeout=model.timeout, trust_env=not local)
        self._limit_name = "max_tokens"
        self._closed = threading.Event()
        # A rate limit holds for all calls, not just the one that met it.
        self._not_before = 0.0

    def ask(self, text: str, instructions: str | None) -> Reply | Failure:
        cause, pause, unreachable = "stopped", 0.0, False
        for attempt in range(self._model.retries + 1):
            if not self._wait(pause):
                break
            pause = min(MAX_PAUSE, FIRST_PAUSE * 2**attempt) * random.uniform(0.75, 1)
            try:
                response = self._post(text, instructions)
            except httpx.HTTPError as error:
                unreachable = isinstance(error, httpx.ConnectError)
                timed_out = isinstance(error, httpx.TimeoutException)
                cause = f"no reply in {self._model.timeout:g} s" if timed_out else self._masked(f"no answer: {error}")
                continue
            if response.is_success:
                return self._read(response)
            status, unreachable = response.status_code, False
            cause = self._masked(f"HTTP {status}: {_error_message(response)}")
            # OpenAI answers 429 for a spent quota too, which no waiting mends.
            if "insufficient_quota" in response.text or not (status in _PASSING or status >= 500):
                return Failure(cause, status not in _ABOUT_ONE_REQUEST)
            if (asked := retry_after(response.headers)) is not None:
                if asked > MAX_RETRY_AFTER:
                    return Failure(f"{cause} (it asks to wait {asked:.0f} s)", True)
                pause, self._not_before = 0, max(self._not_before, time.monotonic() + asked)
        return Failure(cause, unreachable)

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def _wait(self, pause: float) -> bool:
        """False once the client is closed."""
        until = time.monotonic() + pause
        while (left := max(until, self._not_before) - time.monotonic()) > 0 and not self._closed.wait(left):
            pass
        return not self._closed.is_set()

    def _post(self, text: str, instructions: str | None) -> httpx.Response:
        body: dict[str, Any] = {"model": self._model.model, "messages": [{"role": "user", "content": text}]}
        if self._api == "anthropic":
            body["max_tokens"] = self._model.max_tokens or _ANTHROPIC_MAX_TOKENS
            return self._http.post(self._url, json=body | ({"system": instructions} if instructions else {}))
        if instructions:
            body["messages"].insert(0, {"role": "system", "content": instructions})
        if self._model.max_tokens:
            body[self._limit_name] = self._model.max_tokens
        response = self._http.post(self._url, json=body)
        # OpenAI's newer models refuse the name that compatible servers know.
        if response.status_code == 400 and "max_tokens" in body and "max_completion_tokens" in response.text:
            self._limit_name = "max_completion_tokens"
            return self._post(text, instructions)
        return response

    def _read(self, response: httpx.Response) -> Reply | Failure:
        try:
            answer = response.json()
            if self._api == "anthropic":
                blocks, stop = answer["content"], answer.get("stop_reason")
                calls = [(block["name"], block.get("input")) for block in blocks if block["type"] == "tool_use"]
            else:
                choice = answer["choices"][0]
                message = choice["message"]
                stop = "refusal" if message.get("refusal") else choice.get("finish_reason")
                content = message.get("content") or ""
                blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
                functions = (call["function"] for call in message.get("tool_calls") or ())
                calls = [(function["name"], function.get("arguments")) for function in functions]
            said = [block["text"] for block in blocks if block["type"] == "text"]
            text = "\n".join([*said, *(f"[asks for tool {name}: {json.dumps(given)}]" for name, given in calls)])
        except (ValueError, LookupError, TypeError, AttributeError):
            return Failure(self._masked(f"not an {self._api} reply: {response.text[:200]}"))
        if stop in ("refusal", "content_filter"):
            return Failure("the model refused")
        return Reply(text.encode(errors="replace").decode(), stop in ("length", "max_tokens"))

    def _masked(self, cause: str) -> str:
        """Servers quote the key that they refuse, and causes are stored."""
        return (cause.replace(self._key, "[key]") if self._key else cause)[:400]


def _locate(endpoint: str, api: str | None) -> tuple[str, httpx.URL]:
    """The API, and the URL to post to, from a host, a base such as `.../v1`, or the whole URL."""
    try:
        url = httpx.URL(endpoint)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError(f"{endpoint!r} is not an endpoint; write a URL such as http://localhost:8000/v1")
    path = url.path.rstrip("/")
    api = api or ("anthropic" if path.endswith("/messages") or url.host.endswith("anthropic.com") else "openai")
    return api, url.copy_with(path=path if path.endswith(_PATHS[api]) else (path or "/v1") + _PATHS[api])


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that the server asks for, as milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _error_message(response: httpx.Response) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return str(response.json()["error"]["message"])
    return response.text.strip() or response.reason_phrase
