"""Where each client keeps its settings, and what goes in them."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from holdover.errors import UsageError
from holdover.hook.events import AFTER_CUT, BEFORE_CUT, PROMPT, SESSION_TOOLS, TOOL
from holdover.hook.setup import entries
from holdover.hook.setup.changes import Changes, Table, drop, member
from holdover.hook.setup.entries import SERVER, Events

CLAUDE_CODE_EVENTS: Events = {BEFORE_CUT: None, AFTER_CUT: "compact", PROMPT: None, TOOL: SESSION_TOOLS}
_QWEN_CODE_EVENTS: Events = {BEFORE_CUT: None, AFTER_CUT: "compact", PROMPT: None}
_CODEX_EVENTS: Events = {AFTER_CUT: "compact"}
_MOD_FILES = {
    ".claude-plugin/plugin.json": {"name": "holdover-summary", "description": "Shows holdover each new summary."},
    "hooks/hooks.json": {"modules": ["./holdover.js"]},
}


def claude_code(changes: Changes, remove: bool) -> None:
    folder = _folder("CLAUDE_CONFIG_DIR", ".claude")
    with changes.json(folder / "settings.json") as settings:
        plugins = settings.get("enabledPlugins")
        if not remove and isinstance(plugins, dict) and any(n.startswith("holdover@") and plugins[n] for n in plugins):
            raise UsageError("the holdover plugin is enabled, and does all that this would. Nothing was changed")
        flags = _hooks(changes, settings, CLAUDE_CODE_EVENTS, remove)
    with changes.json((folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json") as state:
        _server(state, "mcpServers", remove)
    # It loads any plugin that lies among the user's skills.
    mod = folder / "skills" / "holdover-summary"
    entries.put_script(changes, mod / "hooks/holdover.js", "claude_code.js", flags, remove=remove)
    for name, content in _MOD_FILES.items():
        changes.write(mod / name, "" if remove else f"{json.dumps(content)}\n")
    changes.own_folders += [mod / "hooks", mod / ".claude-plugin", mod]


def codex(changes: Changes, remove: bool) -> None:
    folder = _folder("CODEX_HOME", ".codex")
    hooks = (folder.resolve() if os.environ.get("CODEX_HOME") else folder) / "hooks.json"

    def keyed(settings: Table) -> dict[str, Table]:
        return {f"{hooks}:session_start:{g}:{own}": h for g, own, h in entries.handlers(settings, AFTER_CUT)}

    with changes.json(hooks) as settings:
        before = keyed(settings)
        _hooks(changes, settings, _CODEX_EVENTS, remove)
    with changes.toml(folder / "config.toml") as config:
        # It starts a server with next to no environment, and by default gives up on one that a busy machine delays.
        _server(config, "mcp_servers", remove, env_vars=["CODEX_HOME", "HOLDOVER_STORE"], startup_timeout_sec=60)
        if remove:
            _move_approvals(config, before, keyed(settings))
            return
        for place, own, handler in entries.handlers(settings, AFTER_CUT):
            if entries.runs_only_this_hook(handler):
                approvals = member(member(config, "hooks", dict), "state", dict)
                approval = member(approvals, f"{hooks}:session_start:{place}:{own}", dict)
                approval["trusted_hash"] = _fingerprint(settings["hooks"][AFTER_CUT][place].get("matcher"), handler)
        if isinstance(config.get("features"), dict) and config["features"].get("hooks") is False:
            changes.remarks.append("`features.hooks` is false in config.toml, so the hook will not run")
    if changes.after:
        changes.remarks.append(
            "Codex runs only approved hooks, so config.toml records this one, and no other, as approved"
        )


def _fingerprint(matcher: str | None, handler: Table) -> str:
    """As Codex works it out when the user approves a hook: from the handler with its defaults filled in."""
    identity = {"event_name": "session_start", "hooks": [{"async": False, "timeout": 600, **handler}]}
    whole = identity if matcher is None else identity | {"matcher": matcher}
    text = json.dumps(whole, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _move_approvals(config: Table, before: dict[str, Table], after: dict[str, Table]) -> None:
    """An approval goes by a hook's place, and the user's later hooks move up when ours goes."""
    approvals = config["hooks"].get("state") if isinstance(config.get("hooks"), dict) else None
    for old, handler in before.items():
        new = next((key for key, same in after.items() if same is handler), None)
        if new != old and isinstance(approvals, dict) and old in approvals:
            if new:
                approvals[new] = approvals[old]
            del approvals[old]
    if approvals == {} and before != after:
        drop(config, "hooks", "state")


def qwen_code(changes: Changes, remove: bool) -> None:
    with changes.json(_folder("QWEN_HOME", ".qwen") / "settings.json") as settings:
        _hooks(changes, settings, _QWEN_CODE_EVENTS, remove)
        _server(settings, "mcpServers", remove)


def opencode(changes: Changes, remove: bool) -> None:
    folder = _folder("XDG_CONFIG_HOME", ".config") / "opencode"
    entries.put_script(changes, folder / "plugins/holdover.js", "opencode.js", None, remove=remove)
    # It merges these, and the first overrules the rest.
    there = [path for name in ("opencode.jsonc", "opencode.json") if (path := folder / name).exists()]
    having = [path for path in there if f'"{SERVER}"' in changes.read(path)]
    for path in there if remove else [*having, *there, folder / "opencode.json"][:1]:
        with changes.json(path) as settings:
            if remove:
                drop(settings, "mcp", SERVER)
            elif (server := member(member(settings, "mcp", dict), SERVER, dict)).setdefault("type", "local") == "local":
                server["command"] = entries.server_command(member(server, "command", list))


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual).expanduser().absolute()


def _hooks(changes: Changes, settings: Table, events: Events, remove: bool) -> list[str]:
    if remove:
        entries.remove_hooks(settings, changes)
        return []
    if settings.get("disableAllHooks"):
        changes.remarks.append("`disableAllHooks` is set, so the hook will not run")
    return entries.add_hooks(settings, events)


def _server(settings: Table, key: str, remove: bool, **more: object) -> None:
    if remove:
        drop(settings, key, SERVER)
    else:
        entries.add_server(settings, key, **more)


CLIENTS: dict[str, Callable[[Changes, bool], None]] = {
    "claude-code": claude_code,
    "codex": codex,
    "qwen-code": qwen_code,
    "opencode": opencode,
}
