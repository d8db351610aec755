import gzip
import json
from random import Random

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import holdover
from harnesses import DATABASES, FORMATS, as_lines
from holdover.readers import read_log
from holdover.readers.decoding import lines, log
from holdover.readers.decoding.streams import read_text
from logs import CHOICE, REJECTION, ClaudeLog, ferry

ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('{}[]"\\\n\r\u2028'), min_size=1)


def read(folder, content):
    (folder / "log.jsonl").write_bytes(content)
    return read_log(str(folder / "log.jsonl"))


def texts(outcome):
    return [event.text for session in outcome.sessions for event in session.events if event.kind == "text"]


@given(
    said=st.lists(ANY_TEXT.map("x{}".format), min_size=1, max_size=5),
    gaps=st.lists(st.sampled_from(["\n", "\r\n", "", " ", "\n\n", "\n\0\0\0", "\n\ufeff"]), min_size=5, max_size=5),
    indent=st.sampled_from([None, 0, 2, "\t"]),
    escaped=st.booleans(),
)
def test_records_are_found_however_they_are_laid_out(tmp_path_factory, said, gaps, indent, escaped):
    built = ClaudeLog()
    for text in said:
        built.assistant(text)
    records = [json.dumps(record, indent=indent, ensure_ascii=escaped) for record in built.records]
    content = "".join(record + gap for record, gap in zip(records, gaps, strict=False))
    assert texts(read(tmp_path_factory.getbasetemp(), content.encode())) == said


@given(victim=st.integers(0, 4), keep=st.floats(0.02, 0.98), newline=st.booleans())
def test_a_cut_line_costs_that_line_alone(tmp_path_factory, victim, keep, newline):
    built = ClaudeLog()
    for number in range(6):
        built.assistant(f"line {number}")
    content = built.text().encode().splitlines(keepends=True)
    content[victim] = content[victim][: int(keep * len(content[victim]))] + b"\n" * newline
    outcome = read(tmp_path_factory.getbasetemp(), b"".join(content))
    assert texts(outcome) == [f"line {number}" for number in range(6) if number != victim]
    assert (outcome.status, outcome.detail.partition(":")[0]) == ("damaged", f"line {victim + 1}")


@pytest.mark.parametrize("harness", FORMATS)
def test_no_mangling_makes_a_reader_give_up(harness, home):
    random, content = Random(1), as_lines(FORMATS[harness]()).encode()
    for _ in range(150):
        start = random.randrange(len(content))
        noise = random.choice([b"", b"\xff\xfe", b"\n", b'"', b"null", b"[", b"\\ud800", b"\0" * 9])
        outcome = read(home, content[:start] + noise + content[start + random.choice([0, 1, 30, 9999]) :])
        assert "could not cope" not in (outcome.detail or "")


@pytest.mark.parametrize("harness", FORMATS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_field_of_the_wrong_type_stops_a_run(harness, home):
    def mangled(value):
        members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for key, member in members:
            for other in (*mangled(member), None, 10**30, "x", [], {"a": 1}):
                copy = value.copy()
                copy[key] = other
                yield copy

    logs = list(mangled(FORMATS[harness]()))
    for number, records in enumerate(Random(1).sample(logs, min(len(logs), 250))):
        (home / f"{number}.jsonl").write_text(as_lines(records))
    sources = holdover.run(home).sources.collect()
    assert sources.height > 100
    assert not sources["detail"].str.contains("could not cope").any()


@pytest.mark.parametrize("harness", sorted(set(FORMATS) - {"opencode", "opencode/2"}))
def test_a_broken_summary_is_unknown_and_never_loss(harness, home):
    content = as_lines(FORMATS[harness]())
    (home / "log.jsonl").write_text(content[: content.index(f"- {CHOICE}") + 9])
    with pytest.warns(UserWarning, match="line"):
        answer = holdover.forgotten(home / "log.jsonl")
    assert (answer["compactions"], answer["forgotten_total"], answer["rounds"][0]["status"]) == (1, 0, "unknown")


@pytest.mark.parametrize("harness", DATABASES)
def test_no_mangling_of_a_database_makes_a_reader_give_up(harness, home):
    DATABASES[harness](home / "a.db").close()
    random, content = Random(1), (home / "a.db").read_bytes()
    used = [place for place, byte in enumerate(content) if byte]
    for start in random.sample(used, 100):
        noise = random.choice([b"\xff", b'"', b"\0", b"9"])
        outcome = read(home, content[:start] + noise + content[start + 1 :] * (random.random() < 0.9))
        assert "could not cope" not in (outcome.detail or "")


@pytest.mark.parametrize(
    ("harness", "change"),
    [
        ("opencode", "UPDATE part SET data = substr(data, 1, 40) WHERE id = 'prt_5'"),
        ("opencode/2", "UPDATE session_message SET data = substr(data, 1, 20) WHERE type = 'compaction'"),
        ("openclaw", "UPDATE transcript_events SET event_json = substr(event_json, 1, 130) WHERE seq = 6"),
    ],
)
def test_a_broken_summary_in_a_database_is_unknown_and_never_loss(harness, change, home):
    database = DATABASES[harness](home / "a.db")
    database.execute(change)
    database.close()
    with pytest.warns(UserWarning, match="not valid JSON"):
        answer = holdover.forgotten(home / "a.db", extractor="cues")
    assert (answer["compactions"], answer["forgotten_total"], answer["rounds"][0]["status"]) == (1, 0, "unknown")


def test_a_bomb_in_a_database_costs_its_own_row(home):
    database = DATABASES["openclaw"](home / "a.db")
    bomb = zstandard.compress(b'{"type": "custom", "data": "' + b"x" * (5 << 20) + b'"}')
    database.execute("INSERT INTO transcript_events VALUES ('claw-1', 99, 0, NULL, ?)", (bomb,))
    database.close()
    outcome = read_log(str(home / "a.db"))
    assert (outcome.status, outcome.bad_lines, len(outcome.sessions[0].rounds)) == ("damaged", 1, 1)


@pytest.mark.parametrize("harness", sorted(FORMATS))
def test_a_record_past_a_limit_costs_that_record_alone(harness, home, monkeypatch):
    for module in (lines, log):
        monkeypatch.setattr(module, "MAX_LINE_BYTES", 1 << 18)
    content = as_lines(FORMATS[harness]()).encode()
    for record in (b'{"a": "' + b"x" * (1 << 18) + b'"}\n', b'{"a":' + b"[" * 50_000 + b"]" * 50_000 + b"}\n"):
        outcome = read(home, content + record)
        assert (outcome.status, outcome.bad_lines, len(outcome.sessions[0].rounds)) == ("damaged", 1, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_that_a_person_wrote_reads_the_same_however_it_was_saved(encoding, home):
    (home / "claims.txt").write_bytes("We don\u2019t serve the café.\n".encode(encoding))
    assert read_text(str(home / "claims.txt")) == "We don\u2019t serve the café.\n"


def test_a_log_in_the_windows_code_page_or_after_nul_padding_keeps_its_words(home):
    content = ClaudeLog().assistant("The café is shut.").records
    assert texts(read(home, as_lines(content).encode("cp1252"))) == ["The café is shut."]
    assert texts(read(home, b"\0" * 8 + as_lines(content).encode())) == ["The café is shut."]


def test_a_summary_past_the_line_limit_makes_its_round_unknown(home, monkeypatch):
    for module in (lines, log):
        monkeypatch.setattr(module, "MAX_LINE_BYTES", 1 << 20)
    path = ClaudeLog().assistant(REJECTION).summary("long " * (1 << 19)).assistant(CHOICE).compact(CHOICE).write(home)
    with pytest.warns(UserWarning, match="line 2: over the limit of 1 MiB"):
        answer = holdover.forgotten(path)
    assert [round_["unknown_reason"] for round_ in answer["rounds"]] == ["summary_missing", None]
    assert answer["forgotten"] == []


def test_a_line_of_64_megabytes_is_read(home):
    outcome = read(home, ferry().tool("Read", {}, "x" * (64 << 20)).text().encode())
    assert (outcome.status, outcome.sessions[0].events[-1].size) == ("ok", 64 << 20)


def test_deep_nesting_costs_its_own_line(home):
    deep = b'{"type":"user","uuid":"u","message":{"content":' + b"[" * 100_000 + b"]" * 100_000 + b"}}\n"
    outcome = read(home, deep + ferry().text().encode())
    assert (outcome.status, outcome.bad_lines, len(outcome.sessions[0].rounds)) == ("damaged", 1, 1)


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_bomb_is_refused_and_what_came_before_is_kept(pack, home):
    outcome = read(home, pack(ferry().text().encode() + b"\n" * (20 << 20)))
    assert "200 times its size" in outcome.detail
    assert CHOICE in texts(outcome)


def test_an_archive_that_is_cut_short_gives_its_beginning(home):
    outcome = read(home, gzip.compress(ferry().text().encode())[:-40])
    assert "cut short" in outcome.detail
    assert CHOICE in texts(outcome)


def test_every_file_ends_as_a_source_and_strict_makes_damage_exit_1(home, cli):
    ferry("a").add("never-seen").write(home / "logs/a.jsonl")
    (home / "logs/b.jsonl").write_text(ferry("b").text()[:-9])
    (home / "logs/c.png").write_bytes(b"\x89PNG\0\0")
    (home / "logs/d.jsonl.gz").write_bytes(b"\x1f\x8bnot gzip at all")
    done = cli("run", "logs")
    assert "1 damaged, 1 skipped, 1 failed" in done.out
    assert "b.jsonl: damaged: line 11" in done.err
    sources = holdover.open().sources.sort("source_path").collect()
    assert sources.select("status", "unknown_records").rows() == [
        ("ok", 1),
        ("damaged", 0),
        ("skipped", 0),
        ("failed", 0),
    ]
    cli("run", "logs", "--strict", code=1)


def test_a_run_that_finds_no_log_says_where_it_looked(home, cli):
    assert ".codex" in cli("run", code=2).err
    (home / "notes.txt").write_text("hello")
    assert "notes.txt" in cli("run", "notes.txt", code=2).err


@pytest.mark.parametrize(
    ("said", "summary"),
    [
        ("Мы выбрали очередь, потому что она проще.", "Тесты прошли успешно."),
        ("キューを選びました。", "テストは成功しました。"),
        ("यह कल काम नहीं करेगा", "यहाँ कील कम नहीं"),
    ],
)
def test_other_scripts_give_no_false_match(said, summary, home):
    path = (
        ClaudeLog()
        .assistant(f"Because {said} {said}".replace(".", ",").replace("。", ""))
        .compact(f"Because {summary}")
        .write(home)
    )
    answer = holdover.forgotten(path, extractor="cues")
    assert (answer["dropped_total"], answer["survived_in_summary"]) == (1, 0)
