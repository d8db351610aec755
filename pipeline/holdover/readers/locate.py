"""Finds one session by its path, its id or a prefix of it, or as the newest. There is no index: logs are looked at."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from holdover import files
from holdover.errors import UsageError
from holdover.files import FileInfo
from holdover.readers import Outcome, read_log, usual_files, usual_folders
from holdover.readers.model import Session

# Enough of a log to tell its session and project.
_GLANCE_LINES = 60
_CHOICES_SHOWN = 20


class Found(NamedTuple):
    path: str
    session: Session
    # What a user should hear: how the session was chosen, and any damage.
    remarks: list[str]


def find_session(
    target: str | os.PathLike[str] | None,
    *,
    roots: Sequence[str] = (),
    project: str | None = None,
    keep_tool_text: bool = False,
    confined: bool = False,
) -> Found:
    """The session at a path, or with an id or unique prefix. `PATH#ID` picks one from a file of several.

    With no target: the newest session of the project (by default this folder's), else the newest anywhere.
    Ids are looked for in the harnesses' folders and below the `roots`. If `confined`, no other file is opened.
    """
    name, wanted, remarks = os.fspath(target or ""), None, list[str]()
    before, _, after = name.rpartition("#")
    allowed = confinement(roots) if confined else lambda path: True
    if not name:
        path, wanted, remarks = _newest(_candidates(roots, allowed), project or os.getcwd())
    elif allowed(name) and files.is_pipe(name):
        raise UsageError(f"{name}: {files.PIPE_REFUSED}")
    elif allowed(path := files.absolute(name)) and files.exists(path):
        if os.path.isdir(path):
            path = _log_beside(path, name, allowed)
    elif before and allowed(path := files.absolute(before)) and files.exists(path):
        wanted = after
    elif "/" in name or "\\" in name or ".json" in name:
        raise UsageError(f"{name}: no such file{' in the folders that may be read' * confined}")
    else:
        path, wanted = _by_id(_candidates(roots, allowed), name, roots)
    outcome = read_log(path, keep_tool_text=keep_tool_text)
    if outcome.status == "damaged":
        remarks.append(f"{path}: {outcome.detail}")
    return Found(path, _pick(path, outcome, wanted, remarks), remarks)


def _log_beside(folder: str, name: str, allowed: Callable[[str], bool]) -> str:
    """A harness may keep a session's other files in a folder that has its log's name, less the suffixes."""
    namesakes = filter(os.path.isfile, sorted(glob.glob(f"{glob.escape(folder)}.*")))
    for path, _ in _glance(info for file in namesakes for info in files.walk(file) if allowed(info.path)):
        return path
    raise UsageError(f"{name} is a folder; name one log in it, or give the folder to `holdover run`")


def _pick(path: str, outcome: Outcome, wanted: str | None, remarks: list[str]) -> Session:
    if not outcome.sessions:
        raise UsageError(f"{path}: {outcome.detail}")
    if wanted is None:
        newest = max(outcome.sessions, key=_last_time)
        if len(outcome.sessions) > 1:
            count = len(outcome.sessions)
            remarks.append(
                f"{path} holds {count} sessions; this is the newest, {newest.session_id}. PATH#ID picks another"
            )
        return newest
    by_id = {session.store_id: session for session in outcome.sessions}
    return by_id[choose_id(by_id, wanted, path)]


def choose_id(store_ids: Iterable[str], wanted: str, where: str) -> str:
    """The one store_id that is `wanted`, or whose session id is or starts with it."""
    matches = _matching(store_ids, wanted)
    if not matches:
        raise UsageError(f"no session {wanted!r} in {where}")
    if len(matches) > 1:
        choices = "".join(f"\n  {match}" for match in matches[:_CHOICES_SHOWN])
        more = f"\n  and {len(matches) - _CHOICES_SHOWN} more" * (len(matches) > _CHOICES_SHOWN)
        raise UsageError(f"{wanted!r} could be any of these sessions; give more of the id:{choices}{more}")
    return matches[0]


def _matching(store_ids: Iterable[str], wanted: str) -> list[str]:
    names = {store_id: (store_id, store_id.partition(":")[2]) for store_id in store_ids}
    exact = [store_id for store_id, spellings in names.items() if wanted in spellings]
    begun = {
        store_id
        for store_id, (full, own) in names.items()
        if (full if ":" in wanted else own).startswith(wanted) or own.startswith(wanted)
    }
    # A subagent's id starts with its parent's, and must not make that ambiguous.
    return sorted(exact or (store_id for store_id in begun if store_id.rpartition(":")[0] not in begun))


def confinement(roots: Sequence[str]) -> Callable[[str], bool]:
    """Whether a path, with its links resolved, lies in a harness's folder or below one of the roots."""
    places = [*map(files.absolute, usual_folders()), *map(files.absolute, roots)]
    return lambda path: any(f"{files.absolute(path)}{os.sep}".startswith(os.path.join(place, "")) for place in places)


def logs_of(store_id: str, roots: Sequence[str], allowed: Callable[[str], bool]) -> Iterator[str]:
    """Every file that may hold the session, the likeliest first."""
    longest = max(store_id.partition(":")[2].split(":"), key=len)
    for info in sorted(_candidates(roots, allowed), key=lambda info: longest not in info.path):
        if longest in info.path or any(session.store_id == store_id for _, session in _glance([info])):
            yield info.path


def _candidates(roots: Sequence[str], allowed: Callable[[str], bool]) -> list[FileInfo]:
    """Newest first."""
    places = [*map(files.absolute, usual_files()), *map(files.absolute, roots)]
    found = {info.path: info for place in places for info in files.walk(place) if not info.error and allowed(info.path)}
    return sorted(found.values(), key=lambda info: (-info.modified_ns, info.path))


def _glance(candidates: Iterable[FileInfo]) -> Iterator[tuple[str, Session]]:
    for info in candidates:
        outcome = read_log(info.path, max_lines=_GLANCE_LINES)
        if outcome.harness and not outcome.sessions:
            outcome = read_log(info.path)
        yield from ((info.path, session) for session in sorted(outcome.sessions, key=_last_time, reverse=True))


def _by_id(candidates: list[FileInfo], wanted: str, roots: Sequence[str]) -> tuple[str, str]:
    # Nearly every harness puts the id in the path. A whole id is unique, so the other files need no look.
    longest = max(wanted.split(":"), key=len)
    named = [info for info in candidates if longest in info.path]
    paths: dict[str, str] = {}
    for group in (named, candidates):
        for path, session in _glance(group):
            paths.setdefault(session.store_id, path)
        if any(wanted in (store_id, store_id.partition(":")[2]) for store_id in paths):
            break
    store_id = choose_id(paths, wanted, ", ".join([*map(str, usual_folders()), *roots]))
    return paths[store_id], store_id


def _newest(candidates: list[FileInfo], folder: str) -> tuple[str, str, list[str]]:
    here, anywhere = _project_folders(folder), None
    for path, session in _glance(candidates):
        if session.subagent:
            continue
        if session.project and os.path.realpath(session.project) in here:
            return path, session.store_id, [f"the newest session of this project, {session.project}: {path}"]
        anywhere = anywhere or (path, session.store_id, [f"no session of {folder}, so the newest anywhere: {path}"])
    if anywhere is None:
        raise UsageError(f"found no session. Looked in: {', '.join(map(str, usual_folders()))}")
    return anywhere


def _project_folders(folder: str) -> set[str]:
    """The folder and those above it, up to the root of its repository and short of the home folder."""
    folder, home = os.path.realpath(folder), os.path.realpath(os.path.expanduser("~"))
    found = {folder}
    while not os.path.exists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
        if folder in (home, os.path.dirname(folder)):
            break
        found.add(folder)
    return found


def _last_time(session: Session) -> str:
    return next((event.timestamp for event in reversed(session.events) if event.timestamp), "")
