import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdover.survival.conveyed import overlap as conveyed_overlap
from holdover.survival.conveyed import score_conveyed
from holdover.survival.encoding import encode
from holdover.text.tokens import STOP_WORDS, words

FILLER = ["The release notes were drafted on Monday.", "Next steps: tag the build and update the changelog."]


def score(texts, summaries, pairs, classes=("decision",), stop_words=None):
    with_words = {"words": words(pl.col("text"))}
    statements = pl.DataFrame(
        {"text": texts, "classes": [list(classes)] * len(texts)},
        schema={"text": pl.String, "classes": pl.List(pl.String)},
    )
    passages = pl.DataFrame(
        [(number, text) for number, summary in enumerate(summaries) for text in summary],
        schema={"round_row": pl.UInt32, "text": pl.String},
        orient="row",
    )
    pairs = pl.DataFrame(pairs, schema={"statement": pl.UInt32, "round_row": pl.UInt32}, orient="row")
    statements, passages = statements.with_columns(**with_words), passages.with_columns(**with_words)
    return pairs.hstack(score_conveyed(statements, passages, pairs, encode(statements, passages, stop_words)))


def one(text, summary, **options):
    return score([text], [summary], [(0, 0)], **options).row(0, named=True)


@pytest.mark.parametrize("around", [[], FILLER])
@pytest.mark.parametrize(
    "text",
    [
        "We chose Postgres instead of SQLite because several workers write at once.",
        "Never push to main.",
        "Use Redis.",
        "We will not do that.",
        "So be it.",
        "Мы выбрали Postgres, потому что нужны транзакции.",
        "我们决定使用数据库因为需要事务。",
        "हमने कतार हटाने का फ़ैसला किया।",
    ],
)
def test_a_copy_is_conveyed(text, around):
    found = one(text, [*around, text], classes=("decision", "rejected", "reason"))
    assert found["p_conveyed"] >= 0.98
    assert (found["best_overlap"], found["passage"]) == (1, text)


def test_a_copy_inside_a_longer_sentence_is_conveyed():
    text = "Keep the public API unchanged until the next major release"
    assert one(text, [f'The user said twice, and firmly: "{text}", which we have followed since.'])["p_conveyed"] > 0.95


def test_a_paraphrase_is_conveyed_though_its_overlap_is_low():
    passage = "Migration runner: batched writes, retried on deadlocks (see runner.py for details and limits)."
    found = one("I decided to batch the migrations and retry each write after a deadlock.", [*FILLER, passage])
    assert found["best_overlap"] < 0.1
    assert found["p_conveyed"] > 0.7
    assert found["passage"] == passage


@pytest.mark.parametrize("summary", [[], ["..."], FILLER, ["Сводка ни о чём."]])
def test_a_summary_that_shares_nothing_conveys_nothing(summary):
    found = one("We chose Postgres because several workers write at once.", summary)
    assert (found["p_conveyed"], found["best_overlap"], found["passage"]) == (0, 0, None)


def test_a_stray_shared_word_conveys_next_to_nothing():
    found = one("We chose Postgres because several workers build the index at once.", FILLER)
    assert 0 < found["p_conveyed"] < 0.1


OPPOSITES = [
    ("Use Redis for the session cache.", "Do not use Redis for the session cache."),
    ("Use Redis.", "Don’t use Redis."),
    ("Use tabs in the Makefile.", "Never use tabs in the Makefile."),
    ("Always push to main.", "Never push to main."),
    ("Use global state in the parser.", "Avoid global state in the parser."),
    ("Use Redis for the session cache.", "Redis should not be used for the session cache."),
    ("Use Redis for the session cache.", "Redis was rejected for the session cache."),
    ("Use Redis for the session cache.", "**Ruled out:** Redis for the session cache."),
    ("We should use Redis for the session cache.", "Redis is not to be used for the session cache."),
    *(
        ("Use Redis for the session cache.", denial.format("Redis for the session cache"))
        for denial in (
            "Do _not_ use {}.",
            "Do not, under any circumstances, use {}.",
            "We needn't use {}.",
            "The user declined to use {}.",
            "Refrain from using {}.",
            "The team voted against using {}.",
            "Using {} is not an option.",
            "Using {} is prohibited.",
            "{} is off the table.",
        )
    ),
    ("Force pushes are allowed on feature branches.", "Force pushes aren't allowed on feature branches."),
    ("Drop the legacy fares table.", "Do not drop the legacy fares table."),
    ("Remove the retry loop from the client.", "We will not remove the retry loop from the client."),
    ("Read the fares from the cache.", "Never read the fares from the cache."),
    ("Use the old parser for invoices.", "Do not use the old parser for invoices."),
    ("Replace the parser with a regex.", "Do not replace the parser with a regex."),
    ("Use Redis.", "Do not use Redis for sessions in the production cluster."),
    ("Commit with --verify.", "Commit with --no-verify."),
    ("The fare export was signed on staging.", "The fare export was not signed."),
    ("Use Redis for the session cache on busy kiosks.", "We didn't use Redis for the session cache."),
    ("The nightly fare export on the kiosk uses gzip.", "The nightly fare export on the kiosk does not use gzip."),
    ("Use Postgres instead of Redis.", "Use Redis instead of Postgres."),
    ("We chose Postgres over Redis for the queue.", "We chose Redis over Postgres for the queue."),
    ("Replace Redis with Postgres.", "Replace Postgres with Redis."),
    ("Switch from Redis to Postgres.", "Switch from Postgres to Redis."),
    ("Use Postgres, not Redis, for the queue.", "Use Redis, not Postgres, for the queue."),
    (
        "We decided on Postgres rather than SQLite for the event store because workers write at once.",
        "We decided on SQLite rather than Postgres for the event store because workers write at once.",
    ),
    (
        "We will use Redis because it doesn't need a schema and is quick to run.",
        "We won't use Redis because it doesn't need a schema and is quick to run.",
    ),
    (
        "We decided to use Postgres for the job queue because it supports transactions.",
        "We decided not to use Postgres for the job queue.",
    ),
]


@pytest.mark.parametrize(("text", "opposite"), OPPOSITES + [pair[::-1] for pair in OPPOSITES])
def test_the_opposite_is_not_conveyed(text, opposite):
    assert one(text, [*FILLER, opposite])["p_conveyed"] <= 0.1


def test_an_opposite_that_shares_only_its_subject_is_not_conveyed():
    assert one("Use Redis for the cache.", [*FILLER, "We decided to avoid Redis for the cache."])["p_conveyed"] <= 0.1


@pytest.mark.parametrize(
    ("text", "passage"),
    [
        ("Do not use Redis for the session cache.", "Avoid Redis for the session cache."),
        ("Don't use Redis for the session cache.", "Redis must never be used for the session cache."),
        ("We won't use Redis for the session cache.", "Removed Redis from the session cache."),
        ("Use Postgres instead of Redis for the queue.", "Use Postgres for the queue, not Redis."),
        ("Use Postgres instead of Redis for the queue.", "Switched the queue from Redis to Postgres."),
        ("Use Postgres instead of Redis for the queue.", "Chose Postgres over Redis for the queue."),
        ("The flag is called `fare_zones`, not `fare_zone_ids`.", "Flag renamed: `fare_zone_ids` → `fare_zones`"),
        ("Stop polling the fare service.", "A webhook, instead of polling the fare service."),
        ("Sort fares by zone, not by ticket price.", "Sort fares by zone (vs by ticket price)."),
        (
            "Keep the parser in the fares package.",
            "The user asked: should we not keep the parser in the fares package?",
        ),
        ("Do not push to the release branch.", "Pushing to the release branch is not allowed."),
        ("Run the linter before each commit.", "Don't forget to run the linter before each commit."),
        ("We use Redis for the session cache.", "We not only use Redis for the session cache, but for queues."),
        ("No, use Postgres for the job queue.", "Use Postgres for the job queue."),
        ("Use Postgres for the job queue.", "Use Postgres for the job queue, not Redis."),
    ],
)
def test_a_denial_in_other_words_is_no_contradiction(text, passage):
    assert one(text, [*FILLER, passage])["p_conveyed"] > 0.4


@pytest.mark.parametrize(
    ("text", "passage"),
    [
        ("Step 4: count child fares in the daily total.", "Cause: the daily total didn't count child fares."),
        ("Add `--no-colour` to the kiosk export command.", "Kiosk export command: `--no-colour` added."),
        ("The planner doesn't expect ferries that leave at night.", "Doesn't cover: ferries that leave at night"),
        (
            "I can't open the port (kiosk firewall rule).",
            "Cannot open the kiosk port (firewall rule), so asked them to open the port.",
        ),
        (
            "We can't sell day tickets online because the printer is offline.",
            "We cannot sell day tickets due to the offline printer, even online.",
        ),
        ("The script wiped the kiosk fare table.", "The script replaced the kiosk fare table and had to be undone."),
        (
            "Next I will change `load_fares` in the kiosk module to take `zone` instead of `city`.",
            "Kiosk module, `load_fares` signature: `city: str` → `zone: int`",
        ),
    ],
)
def test_a_denial_beside_the_point_is_no_contradiction(text, passage):
    assert one(text, [*FILLER, passage])["p_conveyed"] > 0.1


def test_a_copy_counts_even_beside_its_opposite():
    both = ["Use Redis instead of Postgres.", "Use Postgres instead of Redis."]
    assert score(both, [both], [(0, 0), (1, 0)])["p_conveyed"].min() >= 0.98


def test_another_language_s_stop_words_count_for_less():
    text, summary = "Wir haben uns doch für Postgres entschieden.", ["Wir haben uns doch für Montag verabredet."]
    german = {"wir", "haben", "uns", "doch", "für"}
    assert one(text, summary, stop_words=german)["p_conveyed"] < one(text, summary, stop_words=set())["p_conveyed"]


def test_no_pairs_give_the_same_columns():
    empty = score([], [], [])
    assert empty.is_empty()
    assert empty.schema == score(["Use Redis."], [FILLER], [(0, 0)]).schema


VOCABULARY = ["the", "of", "use", "using", "used", "not", "we", "cache", "cached", "redis", "queue", "7", "очередь"]
SENTENCE = st.lists(st.sampled_from(VOCABULARY), max_size=9).map(" ".join)
TEXTS = st.lists(SENTENCE, min_size=1, max_size=4)
SUMMARIES = st.lists(st.lists(SENTENCE, max_size=5), min_size=1, max_size=3)


@given(TEXTS, SUMMARIES)
def test_best_overlap_is_the_exact_jaccard(texts, summaries):
    def jaccard(text, passage):
        ours, theirs = (set(sentence.split()) - set(STOP_WORDS) for sentence in (text, passage))
        return len(ours & theirs) / (len(ours | theirs) or 1)

    pairs = [(text, summary) for text in range(len(texts)) for summary in reversed(range(len(summaries)))]
    found = score(texts, summaries, pairs)
    assert found.select("statement", "round_row").rows() == pairs
    assert found["best_overlap"].to_list() == [
        max((jaccard(texts[text], passage) for passage in summaries[summary]), default=0) for text, summary in pairs
    ]


@given(TEXTS, SUMMARIES)
def test_a_score_does_not_depend_on_the_rest_of_the_batch(texts, summaries):
    pairs = [(text, summary) for text in range(len(texts)) for summary in range(len(summaries))]
    alone = score(texts[-1:], summaries[-1:], [(0, 0)])
    assert score(texts, summaries, pairs).row(-1)[2:] == alone.row(0)[2:]


def test_blocks_of_any_size_give_the_same_scores(monkeypatch):
    texts = [text for pair in OPPOSITES for text in pair]
    arguments = (texts, [texts[::3]], [(number, 0) for number in range(len(texts))])
    whole = score(*arguments)
    monkeypatch.setattr(conveyed_overlap, "BLOCK_CELLS", 1)
    assert score(*arguments).equals(whole)


def test_scoring_does_not_import_spacy():
    code = (
        "import sys, polars; from holdover.survival import conveyed; from holdover.text.lemmas import describe_words;"
        "print(describe_words(polars.Series(['chose']))['stem'][0], 'spacy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["choose", "False"]


def test_a_camel_case_name_matches_its_words():
    text = "We keep parseTicketFare and roundHalfEven together."
    assert one(text, ["Keep parse_ticket_fare and round_half_even together."])["p_conveyed"] > 0.8


def test_a_word_that_is_both_chosen_and_replaced_is_not_denied():
    text = "We create the new fare table instead of changing the old fare table."
    assert one(text, ["Create the new fare table."])["p_conveyed"] > 0.4
