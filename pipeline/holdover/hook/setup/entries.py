"""Our entries in a client's settings. Flags that the user has given them are kept."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from holdover.errors import UsageError
from holdover.hook.setup.changes import Changes, Table, drop, member

SERVER = "holdover"
# Each event, with its matcher.
Events = Mapping[str, str | None]

_RUNS_THE_HOOK = re.compile(r"(?:^|[\s/\\'\"])holdover(?:\.exe)?['\"]? +hook(?=\s|$)(?P<flags>[^;&|<>]*)")
_PROGRAM = r"""(?:'[^']*|"[^"]*|[^\s'"=]*)holdover(?:\.exe)?['"]?"""
_ONLY_THE_HOOK = re.compile(rf"{_PROGRAM} +hook(?P<flags>[^;&|<>]*)")
_SCRIPTS_HOOK = re.compile(r"^const HOOK = (\[.*\])", re.MULTILINE)
_SCRIPTS_SIGN = "// Written by `holdover setup`."


def program() -> list[str]:
    """By its whole path: a client started from a desktop or an editor has another PATH."""
    found = shutil.which("holdover", path=sysconfig.get_path("scripts"))
    return [Path(found).as_posix()] if found else [Path(sys.executable).as_posix(), "-P", "-m", "holdover"]


def handlers(settings: Table, event: str) -> Iterator[tuple[int, int, Table]]:
    """Each handler of the event, with its group's place and its own."""
    hooks = settings.get("hooks")
    groups = hooks.get(event) if isinstance(hooks, dict) else None
    for place, group in enumerate(groups if isinstance(groups, list) else ()):
        listed = group.get("hooks") if isinstance(group, dict) else None
        for own, handler in enumerate(listed if isinstance(listed, list) else ()):
            if isinstance(handler, dict):
                yield place, own, handler


def is_ours(handler: Table) -> bool:
    return bool(_RUNS_THE_HOOK.search(str(handler.get("command"))))


def runs_only_this_hook(handler: Table) -> bool:
    return bool(re.fullmatch(rf"{re.escape(_hook_command())}[^;&|<>`$\n]*", str(handler.get("command"))))


def _hook_command() -> str:
    words = (f'"{word}"' if os.name == "nt" and " " in word else shlex.quote(word) for word in program())
    return f"{' '.join(words)} hook"


def add_hooks(settings: Table, events: Events) -> list[str]:
    """Gives the hook's flags. A command that the user has wrapped in another stays as it is."""
    ours = {event: [handler for *_, handler in handlers(settings, event) if is_ours(handler)] for event in events}
    found = (_RUNS_THE_HOOK.search(handler["command"]) for listed in ours.values() for handler in listed)
    flags = max((match["flags"] for match in found if match), key=len, default="")
    for event, matcher in events.items():
        for handler in ours[event]:
            if plain := _ONLY_THE_HOOK.fullmatch(handler["command"]):
                handler["command"] = f"{_hook_command()}{plain['flags']}"
        if not ours[event]:
            group = {"hooks": [{"type": "command", "command": f"{_hook_command()}{flags}"}]}
            member(member(settings, "hooks", dict), event, list).append(
                {"matcher": matcher} | group if matcher else group
            )
    try:
        return [os.path.expandvars(word) for word in shlex.split(flags)]
    except ValueError:
        return []


def remove_hooks(settings: Table, changes: Changes) -> None:
    for event in list(settings["hooks"]) if isinstance(settings.get("hooks"), dict) else ():
        for place, own, handler in reversed(list(handlers(settings, event))):
            if not is_ours(handler):
                continue
            if re.search(r";|&&|\|", handler["command"]):
                changes.remarks.append(f"a {event} hook runs holdover among other commands; edit that one yourself")
                continue
            groups = settings["hooks"][event]
            del groups[place]["hooks"][own]
            if not groups[place]["hooks"]:
                del groups[place]
            if not groups:
                drop(settings, "hooks", event)


def add_server(settings: Table, key: str, **more: Any) -> None:
    server = member(member(settings, key, dict), SERVER, dict)
    given = [server["command"], *member(server, "args", list)] if "command" in server else []
    if server and not given:
        return
    start, *arguments = server_command(given)
    server.update({"command": start, "args": arguments} | {name: server.get(name, more[name]) for name in more})


def server_command(given: list[Any]) -> list[Any]:
    """One that starts holdover through another program is the user's own choice."""
    if not given:
        return [*program(), "mcp"]
    return [*program(), *given[1:]] if re.search(r"holdover(\.exe)?$", str(given[0])) else given


def put_script(changes: Changes, path: Path, name: str, flags: list[str] | None, *, remove: bool) -> None:
    """With no `flags`, those of the script that is there are kept."""
    there = changes.read(path)
    if there and _SCRIPTS_SIGN not in there:
        if remove:
            return
        raise UsageError(f"{path} was not written by `holdover setup`. Nothing was changed; move it away first")
    if remove:
        changes.write(path, "")
        return
    if flags is None:
        try:
            words = json.loads(found[1]) if (found := _SCRIPTS_HOOK.search(there)) else ["hook"]
            flags = words[words.index("hook") + 1 :]
        except ValueError:
            raise UsageError(f'{path}: HOOK must be a JSON list that has "hook". Nothing was changed') from None
    line = f"const HOOK = {json.dumps([*program(), 'hook', *flags])}"
    script = resources.files("holdover.hook.setup").joinpath(name).read_text(encoding="utf-8")
    changes.write(path, _SCRIPTS_HOOK.sub(lambda _: line, script))
