import pytest

from planted import Step, idle, scored

READ, CUT, FAIL = Step("read", "/srv/ferry/a.py"), Step("cut", "Little."), Step("run", "make dock", "error: no berth")


@pytest.mark.parametrize(
    ("between", "again", "counted"),
    [
        ([], READ, (1, 0)),
        ([], Step("run", "sed -n 1,9p a.py"), (1, 0)),
        ([Step("edit", "/srv/ferry/b.py")], READ, (1, 0)),
        ([Step("edit", "/srv/ferry/a.py")], READ, (0, 0)),
        ([Step("run", "git checkout main")], READ, (0, 0)),
        ([], FAIL, (0, 1)),
        ([], Step("run", "make dock BERTH=2"), (0, 0)),
        ([Step("edit", "/srv/ferry/b.py")], FAIL, (0, 0)),
    ],
)
def test_only_what_nothing_changed_is_rework(home, between, again, counted):
    rounds = scored(home, [READ, FAIL, *between, CUT, again]).rounds
    assert rounds["rereads_after", "reruns_after"].row(0) == counted


def test_both_sides_count_as_many_steps_and_stop_at_another_cut(home):
    rounds = scored(home, [READ, READ, *idle(1), READ, CUT, READ, READ, CUT, *idle(2), READ]).rounds
    columns = ("rework_steps", "rereads_before", "rereads_after", "rework_chars_before", "rework_chars_after")
    assert rounds.select(columns).rows() == [(2, 1, 2, 4, 8), (2, 2, 0, 8, 0)]
