"""A model behind an OpenAI-compatible or Anthropic endpoint. The SDKs try again after passing errors."""

import contextlib
import os
import textwrap

import httpx2

from holdover.llm import Model, as_one_text
from holdover.llm.replies import Failure, Reply, to_reply
from holdover.llm.route import find_route
from holdover.llm.sdks import AnthropicMessages, OpenAIChat

_PASSING = (408, 409, 429)
_ABOUT_ONE_REQUEST = (400, 413, 422)
_MAX_RETRY_AFTER = 120


class EndpointClient:
    def __init__(self, model: Model, tool_requests: bool) -> None:
        self._timeout, self._tool_requests = model.timeout, tool_requests
        self._route = route = find_route(model.endpoint or "", model.api, model.api_key_env, os.environ)
        # Text for a model on this machine must not go through a proxy. Redirects are not followed either.
        local = route.url.host in ("localhost", "::1", "0.0.0.0") or route.url.host.startswith("127.")
        self._http = httpx2.Client(
            trust_env=not local,
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"request": [self._address], "response": [_stop_if_hopeless]},
        )
        self._sdk = (AnthropicMessages if route.api == "anthropic" else OpenAIChat)(model, route, self._http)

    def ask(self, text: str, instructions: str | None) -> Reply | Failure:
        errors = self._sdk.errors
        try:
            completion = self._sdk.complete(text, instructions)
            return to_reply(completion, as_one_text(text, instructions), self._tool_requests)
        except errors.APITimeoutError:
            return Failure(f"no reply in {self._timeout:g} s")
        except errors.APIConnectionError as error:
            cause = error.__cause__ or error
            return Failure(self._quoted(f"no answer: {cause}"), isinstance(cause, httpx2.ConnectError))
        except errors.APIStatusError as error:
            return self._refusal(error.response)
        # The SDKs hand over whatever a server answers with 200, unchecked.
        except (errors.APIError, ValueError, LookupError, TypeError, AttributeError):
            return Failure(f"not an {self._route.api} reply; check --endpoint and --api")

    def close(self) -> None:
        self._http.close()

    def _address(self, request: httpx2.Request) -> None:
        request.url = self._route.url
        request.headers = httpx2.Headers(self._route.headers(request.headers))

    def _refusal(self, response: httpx2.Response) -> Failure:
        status, said = response.status_code, response.text.strip() or response.reason_phrase
        with contextlib.suppress(ValueError, LookupError, TypeError):
            said = str(response.json()["error"]["message"])
        cause = self._quoted(f"HTTP {status}: {said}")
        if status == 401 and not self._route.key:
            cause += " (no key was sent; name its variable with --api-key-env)"
        return Failure(cause, _is_hopeless(response) or not (status in _PASSING + _ABOUT_ONE_REQUEST or status >= 500))

    def _quoted(self, cause: str) -> str:
        """Servers quote the key that they refuse, and causes are stored. Whole words go, so no secret is halved."""
        key = self._route.key
        return textwrap.shorten(cause.replace(key, "[key]") if key else cause, 400, break_on_hyphens=False)


def _is_hopeless(response: httpx2.Response) -> bool:
    """OpenAI answers 429 for a spent quota too, and Anthropic's SDK would sleep for as many days as it is told to."""
    wait = response.headers.get("retry-after", "")
    return b"insufficient_quota" in response.read() or (wait.isdecimal() and int(wait) > _MAX_RETRY_AFTER)


def _stop_if_hopeless(response: httpx2.Response) -> None:
    if response.is_error and _is_hopeless(response):
        response.headers["x-should-retry"] = "false"
