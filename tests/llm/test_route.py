"""Nothing here opens a connection."""

import pytest

from holdover.errors import UsageError
from holdover.llm.route import find_route

KEYS = {
    "OPENAI_API_KEY": "openais",
    "ANTHROPIC_API_KEY": "anthropics",
    "AZURE_OPENAI_API_KEY": "azures",
    "MINE": "mine",
}
AZURE = "https://mine.openai.azure.com"


@pytest.mark.parametrize(
    ("endpoint", "api", "key"),
    [
        ("https://api.openai.com/v1", None, "openais"),
        ("https://EU.api.openai.com", None, "openais"),
        ("https://api.anthropic.com", None, "anthropics"),
        ("https://api.anthropic.com/v1", "openai", "anthropics"),
        (AZURE, None, "azures"),
        ("http://api.openai.com/v1", None, ""),
        ("https://api.openai.com.example/v1", None, ""),
        ("https://api.openai.com@gateway.example/v1", None, ""),
        ("https://gateway.example/api.openai.com", None, ""),
        ("https://notapi.anthropic.com/v1/messages", None, ""),
        ("http://localhost:8000", "anthropic", ""),
    ],
)
def test_a_key_goes_only_to_its_provider_unless_it_is_named(endpoint, api, key):
    assert find_route(endpoint, api, None, KEYS).key == key
    assert find_route(endpoint, api, "MINE", KEYS).key == "mine"


def test_only_an_sdks_maker_gets_the_headers_that_it_took_from_the_environment():
    from_sdk = {"openai-organization": "ours", "content-type": "application/json"}
    assert find_route("https://api.openai.com", None, None, KEYS).headers(from_sdk) == from_sdk
    for other in (AZURE, "https://api.anthropic.com/v1"):
        assert "openai-organization" not in find_route(other, "openai", None, KEYS).headers(from_sdk)


@pytest.mark.parametrize(
    ("endpoint", "whole"),
    [
        ("http://localhost:8000", "http://localhost:8000/v1/chat/completions"),
        ("http://localhost/api/v1/?team=a", "http://localhost/api/v1/chat/completions?team=a"),
        ("http://localhost/own/messages", "http://localhost/own/messages"),
        ("https://api.anthropic.com", "https://api.anthropic.com/v1/messages"),
        (f"{AZURE}/", f"{AZURE}/openai/v1/chat/completions"),
        (f"{AZURE}/openai/v1/", f"{AZURE}/openai/v1/chat/completions"),
        (f"{AZURE}/openai/deployments/d", f"{AZURE}/openai/deployments/d/chat/completions?api-version=2024-10-21"),
        ("https://mine.services.ai.azure.com/anthropic", "https://mine.services.ai.azure.com/anthropic/v1/messages"),
    ],
)
def test_the_whole_url_is_worked_out(endpoint, whole):
    assert str(find_route(endpoint, None, None, KEYS).url) == whole


@pytest.mark.parametrize(
    ("endpoint", "variable", "keys", "said"),
    [
        ("localhost:8000", None, {}, "is not an endpoint"),
        ("https://api.openai.com", None, {"ANTHROPIC_API_KEY": "anthropics"}, "set OPENAI_API_KEY"),
        ("https://api.openai.com", "UNSET", KEYS, "holds no key"),
        ("http://localhost", "MINE", {"MINE": "two\nlines"}, "line break"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(endpoint, variable, keys, said):
    with pytest.raises(UsageError, match=said):
        find_route(endpoint, None, variable, keys)
