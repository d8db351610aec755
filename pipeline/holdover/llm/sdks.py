"""One call through each provider's SDK. No tool is offered, and none is ever run."""

import json
from typing import Any

import httpx2

from holdover.llm import Model
from holdover.llm.replies import Completion
from holdover.llm.route import Route

# Anthropic requires a limit.
_ANTHROPIC_MAX_TOKENS = 8192


def _connection(model: Model, route: Route, http: httpx2.Client) -> dict[str, Any]:
    return {
        # Given none, an SDK looks for a key by itself. The route leaves this stand-in out of the request.
        "api_key": route.key or "none",
        "base_url": route.url.copy_with(path="/", query=None),
        "timeout": model.timeout,
        "max_retries": model.retries,
        "http_client": http,
    }


class OpenAIChat:
    def __init__(self, model: Model, route: Route, http: httpx2.Client) -> None:
        import openai

        self.errors: Any = openai
        self._chat = openai.OpenAI(**_connection(model, route, http)).chat.completions
        self._model, self._limit_name = model, "max_tokens"

    def complete(self, text: str, instructions: str | None) -> Completion:
        system = [{"role": "system", "content": instructions}] if instructions else []
        request: dict[str, Any] = {"model": self._model.model, "messages": [*system, {"role": "user", "content": text}]}
        if self._model.max_tokens:
            request[self._limit_name] = self._model.max_tokens
        try:
            answer = self._chat.create(**request)
        except self.errors.BadRequestError as error:
            # OpenAI's newer models refuse the name that compatible servers know.
            if "max_tokens" not in request or "max_completion_tokens" not in error.response.text:
                raise
            self._limit_name = "max_completion_tokens"
            return self.complete(text, instructions)
        choice, usage = answer.choices[0], answer.usage
        said = choice.message.content or ""
        if isinstance(said, list):
            said = "\n".join(block["text"] for block in said if block["type"] == "text")
        read = (usage and usage.prompt_tokens) or 0
        cached = (usage and usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens) or 0
        return Completion(
            said,
            "refusal" if choice.message.refusal else choice.finish_reason or "",
            tuple((call.function.name, call.function.arguments) for call in choice.message.tool_calls or ()),
            # The cached tokens are among the prompt's, but some servers count them apart.
            read + cached if cached > read else read,
        )


class AnthropicMessages:
    def __init__(self, model: Model, route: Route, http: httpx2.Client) -> None:
        import anthropic

        self.errors: Any = anthropic
        self._messages = anthropic.Anthropic(**_connection(model, route, http), open_telemetry=False).messages
        self._model = model

    def complete(self, text: str, instructions: str | None) -> Completion:
        request: dict[str, Any] = {"system": instructions} if instructions else {}
        answer = self._messages.create(
            model=self._model.model or "",
            messages=[{"role": "user", "content": text}],
            max_tokens=self._model.max_tokens or _ANTHROPIC_MAX_TOKENS,
            **request,
        )
        counts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Completion(
            "\n".join(block.text for block in answer.content if block.type == "text"),
            answer.stop_reason or "",
            tuple((block.name, json.dumps(block.input)) for block in answer.content if block.type == "tool_use"),
            sum(getattr(answer.usage, name, None) or 0 for name in counts),
        )
