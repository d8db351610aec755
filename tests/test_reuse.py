"""A log that grows gives the rows of one fresh reading, and its scored rounds are not scored again."""

import dataclasses
import json
import random
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import holdover
from harnesses import FORMATS, as_lines
from holdover import extract, score
from holdover.extract.details import uses
from holdover.hook import handle
from holdover.hook.events import read_event
from holdover.mcp.logs import Logs
from holdover.readers import read_log
from holdover.readers.frames import to_frames
from holdover.readers.locate import find_session, locate
from holdover.schema.details import SOON
from holdover.session.cache import FolderCache, MemoryCache
from holdover.session.framed import framed, with_pending_round
from holdover.session.scored import held_in, score_session
from holdover.session.worth import rank, standing
from holdover.settings import INJECTION_TAG, MAX_AGE, Settings
from logs import CHOICE, REJECTION, RULE, TAIL, ClaudeLog, ferry
from programs import rows

SECRET = "ghp_" + "aB3dE5fG7h" * 4
SAYINGS = [CHOICE, REJECTION, RULE, TAIL, f"I chose the token {SECRET} because the old one is revoked."]
SAYINGS += ["We decided on `parseFare` for the café → kiosk. The reason is that the old parser drops cents."]
SAYINGS += ["Wir haben uns für die Fähre entschieden, weil sie schneller ist. ``` und entschieden ist entschieden."]
SAYINGS += ["The timeout is 30 seconds now.", "Thanks, that looks fine."]
GERMAN = Settings(language="de", cue_words={"decision": ["entschieden", "decided"], "reason": ["weil", "because"]})


def scored(path, cache, settings=None):
    return score_session(framed(find_session(str(path))), settings or Settings(), cache)


def wandering_log(seed, steps=70):
    """With kept tails, user's messages that outlast cuts, rewinds, late or missing summaries, and hand-backs."""
    chance, log = random.Random(seed), ClaudeLog(f"session {seed}").user(RULE)

    def some_sayings():
        return " ".join(chance.sample(SAYINGS, chance.randint(1, 3)))

    def cut():
        log.boundary(keep=[record["uuid"] for record in log.records[-chance.randint(1, 6) :]] * chance.randint(0, 1))
        if chance.random() < 0.9:
            log.summary(f"- {some_sayings()}\n- Edited src/index.py; ran `pytest tests/search`")

    def rewind():
        log.last = chance.choice(log.records[-15:])["uuid"]
        log.user(some_sayings())

    def hand_back():
        path = str(log.write(Path("scratch.jsonl")))
        ids = to_frames([(path, find_session(path).session)]).events["item_id"]
        text = f"<{INJECTION_TAG}>{' '.join(ids + '.0')}</{INJECTION_TAG}>"
        log.add("attachment", attachment={"type": "hook_additional_context", "content": [text]})

    paths = ["src/index.py", "/srv/ferry/app/src/index.py", "/srv/ferry/index.py"]
    commands = ["cat index.py", "cd app && sed -i s/a/b/ src/index.py", "git checkout fares", "cargo test parseFare"]
    moves = {
        lambda: log.user(some_sayings()): 3,
        lambda: log.assistant(some_sayings()): 5,
        lambda: log.tool(chance.choice(["Read", "Edit"]), {"file_path": chance.choice(paths)}): 2,
        lambda: log.tool(
            "Bash", {"command": "pytest tests/search"}, "Error: no fares", failed=chance.random() < 0.5
        ): 1,
        lambda: log.tool("Bash", {"command": chance.choice(commands)}): 1,
        lambda: log.tool("TodoWrite", {"todos": [{"content": task} for task in chance.sample(SAYINGS[:4], 2)]}): 0.5,
        cut: 2.5,
        rewind: 0.6,
    }
    for step, move in enumerate(chance.choices(list(moves), list(moves.values()), k=steps)):
        move()
        if step == steps // 2:
            hand_back()
    return log


@pytest.fixture(scope="module")
def grown_logs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("scratch"))
        logs = [wandering_log(seed) for seed in range(8)]
    return [*logs, logs[0].fork("fork").assistant(TAIL).compact(), logs[1].fork("copy", whole=True).compact(RULE)]


def write_part(folder, logs, share):
    folder.mkdir(exist_ok=True)
    for number, records in enumerate(logs):
        (folder / f"{number}.jsonl").write_text(as_lines(records[: round(len(records) * share)]), encoding="utf-8")
    return sorted(map(str, folder.iterdir()))


@pytest.mark.parametrize(
    "settings", [Settings(), Settings(extractor="cues", candidates="exact"), GERMAN], ids=["learned", "cues", "German"]
)
def test_a_memo_changes_no_row_however_the_logs_grow(settings, grown_logs, home, monkeypatch):
    if settings.extractor == "cues":
        # In logs this short, few rounds would otherwise be over.
        for module in (extract.details, extract.details.steps, uses, holdover.memo, holdover.memo.keys):
            monkeypatch.setattr(module, "SOON", 3)
    logs = [log.records for log in grown_logs] + [make() for make in FORMATS.values()]
    memo = None
    for share in (0.4, 0.7, 0.93, 1, 0.8):
        paths = write_part(home / "logs", logs, share)
        _, events, rounds = to_frames((path, session) for path in paths for session in read_log(path).sessions)
        helped = score.score(events, rounds, settings, memo)
        for ours, fresh in zip(helped, score.score(events, rounds, settings), strict=True):
            assert_frame_equal(ours, fresh, check_exact=True)
        memo = score.memo_of(events, helped, settings)
    assert helped.fates["age"].max() == MAX_AGE and helped.statements["repeated"].any()
    assert helped.rounds["assisted"].any() and set(helped.rounds["status"]) == {"scored", "unknown"}


@pytest.mark.parametrize("options", [{}, {"redact": True}], ids=["plain", "redacted"])
def test_a_store_that_followed_the_growth_equals_a_fresh_one(options, grown_logs, home):
    for share in (0.5, 0.9, 1):
        write_part(home / "logs", [log.records for log in grown_logs], share)
        holdover.run("logs", store="grown", **options)
    holdover.run("logs", store="fresh", **options)
    assert rows("grown") == rows("fresh")


def test_an_old_statement_becomes_a_repeat_once_its_first_saying_is_cut(home):
    log, cache = ClaudeLog().user(RULE), MemoryCache()
    first = log.last
    log.user(RULE).compact(keep=[first])
    assert scored(log.write(home), cache).statements["repeated"].to_list() == [False]
    grown = scored(log.user("On.").compact().write(home), cache)
    assert grown.statements["repeated"].to_list() == [False, True]


@pytest.fixture
def worked_on(monkeypatch):
    """The texts that were split, classified, measured against or searched for details since it was last cleared."""
    texts = set()

    def watch(module, name, place, column):
        real = getattr(module, name)

        def watched(*arguments, **options):
            texts.update(arguments[place][column].drop_nulls())
            return real(*arguments, **options)

        monkeypatch.setattr(module, name, watched)

    watch(extract, "split", 0, "text")
    watch(extract, "classify", 0, "text")
    watch(score, "measure_fates", 1, "text")
    watch(score, "with_kept", 1, "summary")
    return texts


def hook(path):
    event = {"hook_event_name": "SessionStart", "source": "compact", "session_id": "s", "transcript_path": path}
    return handle(read_event(json.dumps(event)), "state", 6000, False)


@pytest.mark.parametrize("door", ["run", "run --redact", "MCP"])
def test_a_scored_round_is_not_split_classified_or_measured_again(door, worked_on, home):
    server = Logs()

    def look_at(log):
        worked_on.clear()
        path = str(log.write(home / "logs"))
        if door.startswith("run"):
            holdover.run("logs", redact="redact" in door)
        else:
            server.open(locate(path)).scored()
        return worked_on

    log = ferry()
    assert CHOICE in look_at(log)
    assert look_at(log.user("Use the blue printer.")) == set()
    new = {TAIL, "Use the blue printer.", "Summary:\nAll is well.", "Summary:", "All is well."}
    assert look_at(log.compact("All is well.")) == new


def test_what_follows_one_sessions_last_round_does_not_cost_another_its_memo(worked_on, home):
    logs = [ferry(name) for name in "ab"]
    for _ in range(2):
        worked_on.clear()
        holdover.run([log.user("A reminder.", isMeta=True).write(home / "logs") for log in logs])
    assert worked_on == set()


def busy(log):
    for number in range(SOON):
        log.tool("Grep", {"pattern": f"fare {number}"})
    return log


@pytest.mark.parametrize("door", ["run", "MCP"])
def test_details_are_traced_again_only_while_later_lines_can_change_them(door, monkeypatch, home):
    server, traced, real = Logs(), [], score.trace_activity
    monkeypatch.setattr(score, "trace_activity", lambda calls, new: traced.extend(new["round"]) or real(calls, new))

    def look_at(log):
        traced.clear()
        path = str(log.write(home / "logs"))
        if door == "run":
            holdover.run("logs")
        found = holdover.open().details.collect() if door == "run" else server.open(locate(path)).scored().details
        return traced, dict(found.filter(kind="file_read").select("text", "needed").rows())

    log = ClaudeLog().user(RULE).tool("Read", {"file_path": "fares.py"}).compact()
    assert look_at(log) == ([1], {"fares.py": None})
    assert look_at(busy(log.tool("Read", {"file_path": "/srv/kiosk/fares.py"}, failed=True))) == (
        [1],
        {"fares.py": False},
    )
    assert look_at(log.tool("Read", {"file_path": "/srv/kiosk/prices.py"})) == ([], {"fares.py": False})
    assert look_at(busy(log.compact()))[0] == [2]
    # Only now is it known which file the first round meant.
    assert look_at(log.tool("Read", {"file_path": "/srv/kiosk/fares.py"}))[0] == [1, 2]


def test_the_hook_measures_no_round_and_reads_only_its_pending_one_the_second_time(worked_on, home):
    log = ferry()
    first = hook(str(log.write(home)))
    assert RULE in worked_on and not [text for text in worked_on if text.startswith("Summary")]
    worked_on.clear()
    assert hook(str(log.user("Thanks.").write(home))) == first
    assert worked_on == {TAIL, "Thanks."}


@pytest.mark.parametrize(("read", "cache"), [(held_in, FolderCache("state")), (score_session, MemoryCache())])
def test_a_pending_round_is_read_on_top_of_the_old_ones(read, cache, worked_on, home):
    found = framed(find_session(str(ferry().write(home))))
    read(found, Settings(), cache)
    worked_on.clear()
    helped = read(with_pending_round(found), Settings(), cache)
    assert worked_on == {TAIL}
    fresh = score_session(with_pending_round(found), Settings())
    assert_frame_equal(helped.statements, fresh.statements)
    assert_frame_equal(helped.details, fresh.details.select(helped.details.columns))


def test_the_ranking_is_that_of_a_fresh_reading_and_goes_through_a_finished_turn_once(grown_logs, monkeypatch, home):
    cache, split, real = FolderCache("state"), [], standing.split_prose
    monkeypatch.setattr(standing, "split_prose", lambda blocks: split.append(blocks.height) or real(blocks))
    for share in (0.5, 0.95, 1, 1):
        found = framed(find_session(*write_part(home / "logs", [grown_logs[2].records], share)))
        session = held_in(with_pending_round(found), Settings(), cache)
        fresh = rank(dataclasses.replace(session, cache=None, done={}), Settings(), CHOICE)
        assert_frame_equal(rank(session, Settings(), CHOICE), fresh, check_exact=True)
    assert split[-1] == 0 and split[-3] < split[-4] / 3


def test_a_memo_of_other_settings_or_other_words_is_not_used(home):
    cache, log = MemoryCache(), ferry()
    path = log.write(home)
    scored(path, cache, Settings(extractor="cues"))
    assert RULE in scored(path, cache).statements["text"]
    path.write_text(log.text().replace(RULE, "The weather in the harbour is lovely.."))
    assert scored(path, cache).statements["speaker"].unique().to_list() == ["assistant"]
