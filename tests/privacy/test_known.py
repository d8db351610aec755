import polars as pl
import pytest

from holdover.privacy.known import KnownSecrets, messages
from holdover.privacy.masking import for_model

TABLE = "| host | password |\n|---|---|\n| the replica in Leeds | ottercreek |"


@pytest.mark.parametrize(
    ("whole", "piece", "masked"),
    [
        (TABLE, "ottercreek", "[secret]"),
        (TABLE, "user: | the replica in Leeds | ottercreek |", "user: | the replica in Leeds | [secret] |"),
        ("Use the passphrase 'violet anchor. Mango rides' here.", "Mango rides' here.", "[secret]' here."),
        ("Use redis://:reed_Bank_fern@cache/0 now.", "Values: v2, reed_Bank_fern, 5 s", "Values: v2, [secret], 5 s"),
        ("Use shop:Pike4Run22@tcp(db:3306)/shop now.", "I typed Pike4Run22 twice.", "I typed [secret] twice."),
        ("The door code is 48213907, mind.", "48213907", "[secret]"),
    ],
)
def test_a_piece_loses_what_its_message_loses(whole, piece, masked):
    assert for_model([piece]) == [piece]
    assert for_model([piece], known=KnownSecrets([whole])) == [masked]


def test_words_of_masked_code_stay_elsewhere():
    ordinary = ["user", "The next step reads `user_token` for each user.", "It is a string, as before."]
    ordinary += ["It is under `localhost:8080`.", "Run TestE2X_Rewind."]
    whole = ["token = user_token\npassword: string", 'TOKEN="$(fetch localhost:8080)"', "The secret is TestE2X_Keys"]
    assert for_model(ordinary, known=KnownSecrets(whole)) == ordinary


def test_a_reply_is_read_with_the_line_that_asked_for_it():
    said = [("assistant", "I am stuck.\nWhat is the password?"), ("user", "Lynx7Meadow"), ("user", "Build7Target")]
    events = pl.DataFrame(said, ["speaker", "text"], orient="row")
    events = events.with_columns(kind=pl.lit("text"), question=pl.lit(None, pl.String), tasks=pl.lit(None, pl.String))
    assert list(KnownSecrets(messages(events)).odd) == ["Lynx7Meadow"]


def test_a_piece_of_a_mail_address_goes_only_where_everything_does():
    known, pieces = KnownSecrets(["Write to `jane_doe@corp.example` today."]), ["jane_doe", "An example for the corp."]
    assert for_model(pieces, known=known) == pieces
    assert for_model(pieces, known=known, redact=True) == ["[secret]", pieces[1]]
