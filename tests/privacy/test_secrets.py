import random

import polars as pl
import pytest

from holdover.privacy import context
from holdover.privacy.masking import for_model, redact_document
from holdover.privacy.secrets import masked_head
from masking import planted, shows


def test_secrets_as_people_write_them_are_masked():
    texts, secrets = zip(*planted("tuned"), strict=True)
    masked = for_model(list(texts))
    assert [one for some, *both in zip(secrets, texts, masked, strict=True) for one in some if shows(one, *both)] == []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Set `DB_PASSWORD` to `Kp4vNq8rT` today.", "Set `DB_PASSWORD` to `[secret]` today."),
        ("I took 'k9(Lm;2!xQ' when it asked for a password.", "I took '[secret]' when it asked for a password."),
        ("| user | password |\n|---|---|\n| app | pelican |", "| user | password |\n|---|---|\n| app | [secret] |"),
        ("Refund 5555 5555 5555 4444 today.", "Refund [card] today."),
        ("password=Kp4vNq8rT\n\nThen try Kp4vNq8rT again.", "password=[secret]\n\nThen try [secret] again."),
    ],
)
def test_only_the_secret_goes(text, left):
    assert for_model([text]) == [left]


def test_ordinary_words_near_a_cue_stay():
    texts = [
        "The password is required, and is hashed with argon2id or sha256.",
        "The password is wrong, see src/auth/v2/login.py:41 and #1234.",
        "Commit 4f2a9c1 fixes the login of OAuth2 users in version 2.1.3.",
        "The token expires after 3600s, and the key is 256-bit.",
        "The key for session_id=28c304f6-3c5f-4539-af1d-07ae450e639d is gone.",
        "The author of 7674489fb0a9 is unknown.",
        "Order 5555 5555 5555 4445 shipped at 1767225600000.",
        "See http://localhost:8080/users/ada@example for /home/ada/ledger.",
    ]
    assert for_model(texts) == texts


def test_a_text_is_masked_the_same_whatever_stands_beside_it():
    assert for_model(["password=Kp4vNq8rT", "Build Kp4vNq8rT failed."])[1] == "Build Kp4vNq8rT failed."


def test_a_cut_leaves_no_half_of_a_secret():
    commands = [f"{'x ' * room}psql postgres://app:Kp4vNq8rT@db/app" for room in range(130, 150)]
    # Masking this key brings the end of the text into view.
    commands += [f"sk-{'a' * size} psql postgres://app:Kp4vNq8rT@db/app" for size in range(585, 600)]
    heads = pl.DataFrame({"text": [*commands, None]}).select(masked_head(pl.col("text"), 300))["text"]
    assert not heads.str.contains("Kp").any()
    assert (heads.str.len_chars().max(), heads.null_count()) == (300, 1)


def test_a_model_gets_paths_but_no_secrets_unless_told_otherwise():
    texts = ["password=tulip in /home/ada/ledger"]
    assert for_model(texts, ["ledger"]) == ["password=[secret] in /home/ada/ledger"]
    assert for_model(texts, ["ledger"], redact=True) == ["password=[secret] in ~/[repo]"]
    assert for_model(texts, ["ledger"], send_secrets=True) == texts


def test_a_quoted_sentence_loses_a_secret_whose_cue_was_in_the_one_before():
    whole = ["The password leaked. We now use Kp4vNq8rT."]
    assert redact_document({"text": "We now use Kp4vNq8rT."}, whole=whole) == {"text": "We now use [secret]."}


def test_polars_finds_the_cues_where_python_would():
    chance = random.Random(5)
    parts = ["Password", "KEY_", "tokens", "[secret]", "pin", "密码", "ПАРОЛЬ", "_pw", "log", "in", *"İſΣẞé😀x9 \r"]
    lines = ["".join(chance.choices(parts, k=chance.randint(0, 9))) for _ in range(2000)]
    expected = [[cue.start() for cue in context._CUE.finditer(line.replace("İ", "I").lower())] for line in lines]
    assert pl.select(context.cue_starts(pl.lit(pl.Series(lines)))).to_series().to_list() == expected
