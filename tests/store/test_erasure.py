import json

import pytest

import holdover
from holdover.batch import plan, tasks
from holdover.readers.frames import to_frames
from programs import everything_in

PARENTS = {"top": None, "child": "top", "grandchild": "child", "stranger": None}


def rollout(home, name):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": PARENTS[name], "depth": 1}}} if PARENTS[name] else "cli"
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": f"Words of the {name}."}]}
    records = {"session_meta": {"id": name, "cwd": "/srv/shop", "source": source}, "response_item": said}
    path = home / f"rollout-{name}.jsonl"
    stamp = {"timestamp": "2026-03-02T10:00:00.000Z"}
    path.write_text("".join(json.dumps({**stamp, "type": kind, "payload": it}) + "\n" for kind, it in records.items()))
    return path


def assert_only_the_stranger_is_left():
    assert holdover.open().sessions.collect()["session_id"].to_list() == ["stranger"]
    assert "child" not in everything_in("data/store")


@pytest.mark.parametrize(
    "later", [[], [["child"], ["grandchild"]], [["grandchild"], ["child"]], [["child", "grandchild"]]]
)
def test_subagents_go_to_any_depth_whenever_their_logs_arrive(later, home, cli):
    holdover.run([rollout(home, name) for name in (("top", "stranger") if later else PARENTS)])
    cli("erase", "top")
    for names in later:
        holdover.run([rollout(home, name) for name in names])
    assert_only_the_stranger_is_left()


def test_subagents_go_from_a_store_that_did_not_record_their_parents(home, cli, monkeypatch):
    def without_parents(found):
        frames = to_frames(found)
        return frames._replace(sessions=frames.sessions.with_columns(frames.sessions["parent_id"].clear(4)))

    with monkeypatch.context() as earlier:
        earlier.setattr(tasks, "to_frames", without_parents)
        for module in (plan, tasks):
            earlier.setattr(module, "READERS_VERSION", 1)
        holdover.run([rollout(home, name) for name in PARENTS])
    cli("erase", "top")
    assert_only_the_stranger_is_left()
