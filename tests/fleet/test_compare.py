import polars as pl
import pytest

import holdover
from holdover.fleet import rates
from holdover.stats.contrast import contrast
from logs import CHOICE, REJECTION, ClaudeLog, ferry


def test_the_adjusted_change_and_its_error_equal_a_plain_jackknife():
    cells = [
        ("a", 1, False, 10, 6),
        ("a", 2, True, 4, 1),
        ("b", 1, True, 8, 3),
        ("c", 1, False, 5, 4),
        ("c", 2, False, 9, 2),
    ]
    cells += [("d", 2, True, 7, 3), ("d", 1, True, 3, 3), ("e", 2, False, 6, 1), ("f", 3, True, 9, 9)]

    def change(without=None):
        total = weights = 0
        for stratum in (1, 2):
            (n0, x0), (n1, x1) = (
                [
                    sum(cell[at] for cell in cells if cell[1:3] == (stratum, side) and cell[0] != without)
                    for at in (3, 4)
                ]
                for side in (False, True)
            )
            weights += n0 * n1 / (n0 + n1)
            total += n0 * n1 / (n0 + n1) * (x1 / n1 - x0 / n0)
        return total / weights

    rows = pl.DataFrame(cells, ["store_id", "stratum", "second", "statements", "conveyed"], orient="row")
    [found] = contrast(rows.with_columns(quoted=0, group=1), ["group"]).to_dicts()
    error = (sum((change(name) - change()) ** 2 for name in "abcdef") * 5 / 6) ** 0.5
    assert found["conveyed_change"] == pytest.approx(change())
    # The second side's shared strata weigh as 2.66 sessions, and the first's as 2.71; t is interpolated from there.
    t = 12.706 + (4.303 - 12.706) * (22**2 / (16 + 64 + 100) - 2)
    assert found["conveyed_high"] == pytest.approx(min(1, change() + t * error))
    assert found["conveyed_low"] == pytest.approx(max(-1, change() - t * error))


def test_a_cohort_with_more_late_rounds_is_not_called_worse_for_that(home):
    for version, late_rounds in (("1.0", 1), ("2.0", 5)):
        for number in range(15):
            log = ClaudeLog(f"{version}/{number}", version=version).assistant(CHOICE).assistant(REJECTION)
            log.compact(f"{CHOICE}\n{REJECTION}")
            for late in range(late_rounds):
                log.assistant(CHOICE.replace("ticket", f"deck {late}"))
                log.assistant(REJECTION.replace("kiosk", f"kiosk {late}")).compact()
            log.write(home / "logs")
    answer = holdover.run("logs").compare("1.0", "2.0", by="harness_version")
    overall = answer["overall"]
    assert (overall["quoted_first"], overall["quoted_second"]) == (0.5, pytest.approx(1 / 6))
    assert (overall["quoted_change"], answer["verdict"]) == (0, "no_difference")
    assert "observational" in answer["notes"][0]


@pytest.mark.parametrize(
    ("column", "first", "second", "sizes"),
    [
        ("harness_version", "2.1.9", "2.1.10,3.0.0", (1, 2)),
        ("harness_version", "..2.1.9", "2.1.10..2.2", (1, 2)),
        ("harness_version", "2.*", "3..", (3, 1)),
        ("day", "..2026-03-02", "2026-03-03..2026-03-03", (2, 1)),
        ("timestamp", "2026-03-01", "2026-03-02T00:05..", (1, 3)),
    ],
)
def test_cohorts_are_values_lists_patterns_or_ranges(column, first, second, sizes, home, cli):
    for day, version in enumerate(["2.1.9", "2.1.10", "2.2.5", "3.0.0"], 1):
        ferry(version, version=version, start=f"2026-03-0{day}").write(home / "logs")
    cli("run", "logs")
    answer = cli("compare", "--by", column, first, second, "--json", "--html", "page.html").json
    assert (answer["first"]["rounds"], answer["second"]["rounds"], answer["verdict"]) == (*sizes, "too_little_data")


def test_empty_or_overlapping_cohorts_are_refused(demo_store, cli):
    flags = ("compare", "--store", demo_store.path, "--by", "harness_version")
    assert "9.0.0, 9.1.0" in cli(*flags, "9.0.0", "7", code=2).err
    assert "overlap" in cli(*flags, "9.*", "9.1.0", code=2).err
    assert "worse" in cli(*flags, "9.0.0", "9.1.0", "--gate", code=1).out


def test_assisted_rounds_count_only_where_they_are_what_is_compared(home, monkeypatch):
    for number in range(4):
        ferry(f"s{number}", version=f"{number % 2}.0").write(home / "logs")
    store, select = holdover.run("logs"), rates.select_rounds

    def first_is_assisted(*period):
        return select(*period).sort("harness_version").with_columns(assisted=pl.int_range(pl.len()) == 0)

    monkeypatch.setattr(rates, "select_rounds", first_is_assisted)
    for first, second, by, sizes in (("false", "true", "assisted", (9, 3)), ("0.0", "1.0", "harness_version", (3, 6))):
        overall = store.compare(first, second, by=by)["overall"]
        assert (overall["statements_first"], overall["statements_second"]) == sizes


def test_cohorts_show_audited_rates_where_a_judge_covered_both(demo_store, cli):
    flags = ("compare", "--store", demo_store.path, "--by", "harness_version", "9.0.0", "9.1.0")
    audited = {row["harness_version"]: row["audited"] for row in demo_store.rates("harness_version").to_dicts()}
    overall = cli(*flags, "--json").json["overall"]
    assert overall["audited_change"] == pytest.approx(audited["9.1.0"] - audited["9.0.0"], abs=0.02)
    assert "\naudited " in cli(*flags).out
