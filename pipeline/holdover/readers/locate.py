"""Finds one session by its path, its id or a prefix of it, or as the newest. There is no index: logs are looked at."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from holdover import files
from holdover.errors import UsageError
from holdover.files import FileInfo
from holdover.readers import Outcome, read_log, usual_files, usual_folders
from holdover.readers.model import Session

# Enough of a log to tell its session and project.
_GLANCE_LINES = 60
_GLANCES_KEPT, _PROMPT_CHARS = 20_000, 2000
_CHOICES_SHOWN = 20
_DATABASES = (".db", ".sqlite")


class Found(NamedTuple):
    path: str
    session: Session
    # What a user should hear: how the session was chosen, and any damage.
    remarks: list[str]


class Place(NamedTuple):
    """Where a session is, before its log is read."""

    path: str
    # Its store_id, or what the user gave of its id. None for the newest in the file.
    wanted: str | None = None
    remarks: tuple[str, ...] = ()


class Glimpse(NamedTuple):
    """What the start of a log tells of a session."""

    path: str
    store_id: str
    project: str | None
    subagent: bool
    modified_ns: int
    first_prompt: str


def find_session(
    target: str | os.PathLike[str] | None,
    *,
    roots: Sequence[str] = (),
    project: str | None = None,
    keep_tool_text: bool = False,
) -> Found:
    """The session at a path, or with an id or unique prefix. `PATH#ID` picks one from a file of several.

    With no target: the newest session of the project (by default this folder's), else the newest anywhere.
    """
    name = os.fspath(target or "")
    place = locate(name, roots) if name else _newest(_candidates(roots, _anything), project or os.getcwd())
    return found_in(place, read_log(place.path, keep_tool_text=keep_tool_text, only=only_wanted(place)))


def locate(name: str, roots: Sequence[str] = (), *, confined: bool = False) -> Place:
    """Ids are looked for in the harnesses' folders and below the `roots`. If `confined`, no other file is opened."""
    before, _, after = name.rpartition("#")
    allowed = confinement(roots) if confined else _anything
    if allowed(name) and files.is_pipe(name):
        raise UsageError(f"{name}: {files.PIPE_REFUSED}")
    if allowed(path := files.absolute(name)) and files.exists(path):
        return Place(_log_beside(path, name, allowed) if os.path.isdir(path) else path)
    if before and allowed(path := files.absolute(before)) and files.exists(path):
        return Place(path, after)
    if "/" in name or "\\" in name or ".json" in name:
        raise UsageError(f"{name}: no such file{' in the folders that may be read' * confined}")
    return _by_id(_candidates(roots, allowed), name, roots)


def only_wanted(place: Place) -> str | None:
    """The whole id of the session, if the place has it, so that a database's other sessions need no reading."""
    looked = _glance(files.walk(place.path)) if place.wanted and place.path.endswith(_DATABASES) else ()
    return next((seen.store_id.partition(":")[2] for seen in looked if seen.store_id == place.wanted), None)


def found_in(place: Place, outcome: Outcome) -> Found:
    remarks = [*place.remarks, *[f"{place.path}: {outcome.detail}"] * (outcome.status == "damaged")]
    return Found(place.path, _pick(place.path, outcome, place.wanted, remarks), remarks)


def sessions_of(project: str, roots: Sequence[str]) -> list[Glimpse]:
    """Those that a person started in this folder, or above it in its repository. The newest come first."""
    here, found = _project_folders(project, beyond_repository=False), dict[str, Glimpse]()
    for seen in _glance(_candidates(roots, confinement(roots))):
        if _is_of(seen, here):
            found.setdefault(seen.store_id, seen)
    return list(found.values())


def latest_part(store_id: str, roots: Sequence[str]) -> Place:
    """A session can go on in a further file, under its own id with more added."""
    named = (info for info in _candidates(roots, confinement(roots)) if store_id.partition(":")[2] in info.path)
    for seen in _glance(named):
        if seen.store_id == store_id or (seen.store_id.startswith(f"{store_id}:") and not seen.subagent):
            return Place(seen.path, seen.store_id)
    return locate(store_id, roots, confined=True)


def _anything(path: str) -> bool:
    return True


def _log_beside(folder: str, name: str, allowed: Callable[[str], bool]) -> str:
    """A harness may keep a session's other files in a folder that has its log's name, less the suffixes."""
    namesakes = filter(os.path.isfile, sorted(glob.glob(f"{glob.escape(folder)}.*")))
    for seen in _glance(info for file in namesakes for info in files.walk(file) if allowed(info.path)):
        return seen.path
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
    """Every file that may hold the session, the likeliest first. The id's last letters and digits are enough."""

    def bare(name: str) -> str:
        return re.sub("[^0-9a-z]", "", name.partition(":")[2].lower()) or "0"

    longest = max(store_id.partition(":")[2].split(":"), key=len)
    for info in sorted(_candidates(roots, allowed), key=lambda info: longest not in info.path):
        if longest in info.path or any(bare(seen.store_id).endswith(bare(store_id)) for seen in _glance([info])):
            yield info.path


def _candidates(roots: Sequence[str], allowed: Callable[[str], bool]) -> list[FileInfo]:
    """Newest first."""
    places = [*map(files.absolute, usual_files()), *map(files.absolute, roots)]
    found = {info.path: info for place in places for info in files.walk(place) if not info.error and allowed(info.path)}
    return sorted(found.values(), key=lambda info: (-info.modified_ns, info.path))


def _glance(candidates: Iterable[FileInfo]) -> Iterator[Glimpse]:
    for info in candidates:
        yield from _glimpses(info, stamp(info.path))


def stamp(path: str) -> tuple[FileInfo, ...]:
    """Differs whenever the log may have. SQLite writes first to a file beside it."""
    return (*files.walk(path), *([] if files.is_remote(path) else files.walk(f"{path}-wal")))


@lru_cache(maxsize=_GLANCES_KEPT)
def _glimpses(info: FileInfo, _stamp: object) -> list[Glimpse]:
    """A server looks through the same logs on every call."""
    outcome = read_log(info.path, max_lines=_GLANCE_LINES)
    if outcome.harness and not outcome.sessions:
        outcome = read_log(info.path)
    modified = max(part.modified_ns for part in stamp(info.path))
    return [
        Glimpse(info.path, session.store_id, session.project, session.subagent, modified, _first_prompt(session))
        for session in sorted(outcome.sessions, key=_last_time, reverse=True)
    ]


def _first_prompt(session: Session) -> str:
    """Whole or not at all, as half a secret could not be masked."""
    prompts = (event.text or "" for event in session.events if (event.speaker, event.kind) == ("user", "text"))
    return next((text for text in prompts if len(text) <= _PROMPT_CHARS), "")


def _by_id(candidates: list[FileInfo], wanted: str, roots: Sequence[str]) -> Place:
    # Nearly every harness puts the id in the path, or has one database. A whole id is unique, so the rest need no look.
    longest = max(wanted.split(":"), key=len)
    named = [info for info in candidates if longest in info.path]
    databases = [info for info in candidates if info.path.endswith(_DATABASES)]
    paths: dict[str, str] = {}
    for group in (named, databases, candidates):
        for seen in _glance(group):
            paths.setdefault(seen.store_id, seen.path)
        if any(wanted in (store_id, store_id.partition(":")[2]) for store_id in paths):
            break
    store_id = choose_id(paths, wanted, ", ".join([*map(str, usual_folders()), *roots]))
    return Place(paths[store_id], store_id)


def _newest(candidates: list[FileInfo], folder: str) -> Place:
    here, anywhere = _project_folders(folder, beyond_repository=True), None
    for seen in _glance(candidates):
        if _is_of(seen, here):
            return Place(
                seen.path, seen.store_id, (f"the newest session of this project, {seen.project}: {seen.path}",)
            )
        if not seen.subagent:
            anywhere = anywhere or seen
    if anywhere is None:
        raise UsageError(f"found no session. Looked in: {', '.join(map(str, usual_folders()))}")
    remark = f"no session of {folder}, so the newest anywhere: {anywhere.path}"
    return Place(anywhere.path, anywhere.store_id, (remark,))


def _is_of(seen: Glimpse, folders: set[str]) -> bool:
    return not seen.subagent and bool(seen.project) and os.path.realpath(seen.project or "") in folders


def _project_folders(folder: str, *, beyond_repository: bool) -> set[str]:
    """The folder and those above it, up to the root of its repository and short of the home folder.

    Outside a repository nothing says that a folder above is the same project.
    """
    start, home = os.path.realpath(folder), os.path.realpath(os.path.expanduser("~"))
    folder, found = start, {start}
    while not os.path.exists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
        if folder in (home, os.path.dirname(folder)):
            return found if beyond_repository else {start}
        found.add(folder)
    return found


def _last_time(session: Session) -> str:
    return next((event.timestamp for event in reversed(session.events) if event.timestamp), "")
