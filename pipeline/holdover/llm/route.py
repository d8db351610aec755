"""Where a request goes, and with which key. A key of the environment goes only to the provider that issued it."""

from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple

import httpx2

from holdover.errors import UsageError

_PATHS = {"openai": "/chat/completions", "anthropic": "/messages"}
_AZURE = ("openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com", "openai.azure.us")
_AZURE_VERSION = "2024-10-21"
# Each provider's hosts, with the variables that hold its keys.
_PROVIDERS = {
    ("api.openai.com",): ("OPENAI_API_KEY",),
    ("api.anthropic.com",): ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    _AZURE: ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
}
_PLAIN_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")


class Route(NamedTuple):
    api: str
    url: httpx2.URL
    key: str
    # The server belongs to the maker of the SDK, so it may have what the SDK takes from the environment.
    is_makers: bool

    def headers(self, from_sdk: Mapping[str, str]) -> dict[str, str]:
        """The SDKs add organisations, projects and whole headers from the environment, so others get a fixed list."""
        if self.is_makers:
            return dict(from_sdk)
        kept = {name: from_sdk[name] for name in (*_PLAIN_HEADERS, "anthropic-version") if name in from_sdk}
        if self.key:
            kept["authorization"] = f"Bearer {self.key}"
            if self.api == "anthropic":
                kept["x-api-key"] = self.key
            # Azure takes its own keys in this header, and refuses an Entra token there.
            elif _is_azure(self.url) and not self.key.startswith("eyJ"):
                kept["api-key"] = self.key
        if self.url.userinfo:
            kept["authorization"] = f"Basic {b64encode(f'{self.url.username}:{self.url.password}'.encode()).decode()}"
        return kept


def find_route(endpoint: str, api: str | None, key_variable: str | None, environment: Mapping[str, str]) -> Route:
    """`endpoint` is a host, a base such as `.../v1`, or the whole URL."""
    try:
        url = httpx2.URL(endpoint.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError(f"{endpoint!r} is not an endpoint; write a URL such as http://localhost:8000/v1")
    is_anthropics = url.path.rstrip("/").endswith(("/messages", "/anthropic")) or _is_at(url, "api.anthropic.com")
    api = api or ("anthropic" if is_anthropics else "openai")
    encrypted = url.scheme == "https"
    own = [name for hosts, names in _PROVIDERS.items() if encrypted and _is_at(url, *hosts) for name in names]
    keys = (environment.get(name, "").strip() for name in ([key_variable] if key_variable else own))
    key = next(filter(None, keys), "")
    if key_variable and not key:
        # The name is not repeated, as people put the key itself there.
        raise UsageError("the variable that --api-key-env names holds no key")
    if not (key.isascii() and key.isprintable()):
        raise UsageError("the key holds a line break or a character that is not ASCII")
    if own and not key:
        raise UsageError(f"{url.host} needs a key; set {own[0]}, or name another variable with --api-key-env")
    return Route(api, _whole_url(url, api), key, encrypted and _is_at(url, f"api.{api}.com"))


def _whole_url(url: httpx2.URL, api: str) -> httpx2.URL:
    path = url.path.rstrip("/")
    if api == "openai" and _is_at(url, *_AZURE) and path in ("", "/openai", "/openai/responses"):
        return url.copy_with(path=f"/openai/v1{_PATHS[api]}", query=None)
    if "/openai/deployments/" in path and "api-version" not in url.params:
        url = url.copy_set_param("api-version", _AZURE_VERSION)
    if not path or (api == "anthropic" and path.endswith("/anthropic")):
        path += "/v1"
    return url.copy_with(path=path.removesuffix(_PATHS[api]) + _PATHS[api])


def _is_at(url: httpx2.URL, *hosts: str) -> bool:
    return f".{url.host}".endswith(tuple(f".{host}" for host in hosts))


def _is_azure(url: httpx2.URL) -> bool:
    """Also behind a gateway of another name."""
    return _is_at(url, *_AZURE) or "api-version" in url.params or url.path.startswith("/openai/")
