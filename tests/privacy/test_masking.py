"""Secrets are put together here from pieces, so that no scanner takes this file for a leak."""

import asyncio
import json
import random

import pytest

from holdover.mcp.server import build_server
from holdover.privacy.masking import redact_document, redact_texts, repository_names
from logs import ClaudeLog
from mcp import Client

RANDOM = "q7Zx4Lm9Tb2Vn6Rk8Wd3"
# Each secret, in the words around it.
PLANTED = {
    f"sk-ant-api03-{RANDOM}": "{}",
    f"ghp_{RANDOM}{RANDOM[:16]}": "{}",
    "AKIA" + "J4Q7ZX4LM9TB2VN6": "{}",
    f"xoxb-1234-{RANDOM}": "this:\t{}",
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}": "{}",
    f"wJal{RANDOM}/K7MD+{RANDOM[::-1]}": "{}",
    "plumTart88": "postgres://admin:{}@db/fares",
    "opensesame": "DB_PASSWORD={}",
    "tulip-7-harbour": "the password {}",
    "marmalade": '"api_key": "{}"',
    "c0ffee5eedc0ffee5eed": "Authorization: Bearer {}",
    f"MIIE{RANDOM}": "-----BEGIN RSA PRIVATE" + " KEY----- {} -----END RSA PRIVATE KEY-----",
    "ada.quill@example.org": "{}",
    "10.41.7.203": "{}",
    "adaquill": "/home/{0}/notes and C:\\Users\\{0}\\notes",
    "moonshot-ledger": "the {} repository",
}


def leaks(text):
    return [secret for secret in PLANTED if secret in text]


@pytest.fixture
def path(home):
    log = ClaudeLog(cwd="/home/adaquill/moonshot-ledger")
    for secret, words in PLANTED.items():
        said = words.format(secret)
        log.user(f"Never share {said} with anyone.").assistant(f"We decided to rotate {said} because it leaked once.")
        log.tool("Bash", {"command": f"deploy {said}"}, f"done with {said}")
    summary = "\n".join(f"Still open: whether {words.format(secret)} matters" for secret, words in PLANTED.items())
    return (
        log.compact(summary).user("Shall we rotate it?").write(home / ".claude/projects/-home-adaquill-moonshot-ledger")
    )


def test_no_planted_secret_is_in_any_redacted_output(path, home, cli, server):
    assert leaks(cli("session", "forgotten", path, "--json", "--limit", 200).out) == list(PLANTED)
    (home / "claims.txt").write_text("\n".join(f"Never share {w.format(s)} with anyone." for s, w in PLANTED.items()))
    cli("run", path)
    cli("resummarise", "short", "--command", "echo nothing")
    cli("resummarise", "whole", "--command", "cat")
    address = cli("session", "manifest", path, "--json").json["items"][1]["address"]
    model = ("--endpoint", server.url, "--model", "m")
    for command in (
        ("session", "forgotten", "--limit", 200, "--json"),
        ("session", "forgotten", "--limit", 200),
        ("session", "handoff", "--max-lines", 200),
        ("session", "manifest", "--json"),
        ("session", "verify", "--claims", "claims.txt", "--json"),
        ("session", "replay", *model, "--json"),
        ("show", address, "--context", 99, "--json"),
        ("compare", "--paired", "whole", "short", "--limit", 99, "--html", "out/compare.html"),
        ("resummarise", "sent", *model),
    ):
        assert leaks("".join(cli(*command, "--redact"))) == [], command
    cli("report", "--out", "out")
    assert leaks("".join(page.read_text() for page in (home / "out").rglob("*.*"))) == []
    assert leaks(json.dumps([request.body for request in server.requests])) == []


def test_mcp_replies_are_redacted_unless_raw_is_asked_for(path, cli):
    cli("run", path)
    address = cli("session", "manifest", path, "--json").json["items"][30]["address"]
    calls = {
        "session_forgotten": {"limit": 200},
        "session_handoff": {"max_lines": 120},
        "session_search": {"query": "rotate", "limit": 50},
        "show": {"address": address, "context": 10},
        "session_verify": {"claims": ["Never share it with anyone."]},
        "fleet_rates": {"by": "project,source_path"},
    }
    for tool in calls.keys() - {"show", "fleet_rates"}:
        calls[tool]["session_id"] = str(path)

    async def replies(**more):
        async with Client(build_server()) as client:
            return [(await client.call_tool(tool, given | more)).model_dump_json() for tool, given in calls.items()]

    assert all(map(leaks, asyncio.run(replies(include_raw=True))))
    assert leaks("".join(asyncio.run(replies()))) == []


def in_each(secret, *surroundings):
    return [(words.format(secret), words.format("[secret]")) for words in surroundings]


PASSWORD, HEX = "plumTart88", "c0ffee5eed012345" * 2
# Each secret, with the words around it, and what is left.
FORMS = [
    *in_each(
        PASSWORD,
        "sshpass -p {} ssh ferry",
        "redis-cli -h cache -a {} ping",
        "docker login -u ada -p {} registry",
        "mongosh -u ada -p {}",
        "Server=db;Uid=sa;Pwd={};Pooling=no",
        "<db.password>{}</db.password>",
        "- name: DB_PASSWORD\n  value: {}",
        "| password | {} |",
        "Password (staging): {}",
        "the password for the admin user: {}",
        "token → {}",
        "The pass is {}.",
        "pw: {}",
        "passcode: {}",
        "if (password := {}",
        'setPassword("{}")',
        'auth=("ada", "{}")',
        'getenv("API_KEY", "{}")',
    ),
    *in_each(
        HEX,
        "/fares?key={}&port=2",
        "/fares?X-Amz-Signature={}",
        'encryptionKey: "{}"',
        '"auth": "{}"',
        "Use the key `{}` on staging.",
        "`{}` is our signing key",
    ),
    *((prefix + HEX, "[key]") for prefix in ("key-", "dapi", "sbp_", "pplx-", "glrt-", "hvs.", "tskey-auth-")),
    (f'environ["API_KEY"] = "{PASSWORD}"', 'environ["API_KEY"] = [secret]'),
    (f'password == "{PASSWORD}"', "password == [secret]"),
    ('Set the password to "plum and tart".', "Set the password to [secret]."),
    ("CREATE USER ada IDENTIFIED BY 'plum';", "CREATE USER ada IDENTIFIED BY [secret];"),
    ('"Authorization": "Basic YWRhOnBsdW10YXJ0"', '"Authorization": "Basic [token]"'),
    (f"-H 'Cookie: theme=dark; sid={HEX}'", "-H 'Cookie: [token]'"),
    ("?to=ada%40example.org", "?to=[email]"),
    ("ip-10-41-7-203.internal", "[ip].internal"),
    ("link/ether 02:4e:9a:17:c3:5b, up since 10:41:07", "link/ether [mac], up since 10:41:07"),
    ("02-4E-9A-17-C3-5B in 2026-03-14-10-41-07.log", "[mac] in 2026-03-14-10-41-07.log"),
    ("/mnt/c/Users/Ada Quill/notes", "~/notes"),
    ('"C:\\Users\\Ada Quill"', '"~"'),
    ("\\\\wsl$\\Debian\\home\\ada\\notes", "\\\\wsl$\\Debian~\\notes"),
    ("%2FUsers%2Fada%2Fnotes", "~%2Fnotes"),
    ("~ada/notes", "~/notes"),
]


@pytest.mark.parametrize(("text", "left"), FORMS, ids=range(len(FORMS)))
def test_a_secret_is_masked_and_the_words_around_it_stay(text, left):
    assert redact_texts([text]) == [left]


@pytest.mark.parametrize(
    "folder",
    [
        "/srv/moonshot-ledger/",
        "D:\\MoonshotLedger",
        "/srv/moonshot-ledger/.worktrees/ada/2",
        "/srv/moonshot-ledger/.claude/worktrees/fix-fares",
        "/srv/moonshot-ledger.worktrees/fix-fares",
        "/srv/.claude-worktrees/moonshot-ledger/fix-fares",
        "/srv/.codex/worktrees/9a6a/moonshot-ledger",
    ],
)
def test_the_repository_is_masked_however_it_is_spelled(folder):
    said = "[moonshot-ledger](x), MoonshotLedgerClient, MOONSHOT_LEDGER_URL, ls\\nmoonshot-ledger, a%2Fmoonshot-ledger"
    left = "[[repo]](x), [repo]Client, [repo]_URL, ls\\n[repo], a%2F[repo]"
    assert redact_texts([said], repository_names([folder])) == [left]


def test_an_odd_name_for_a_repository_masks_nothing_else():
    names = repository_names(["/srv/token", "/srv/c++", "/srv/--", "/srv/cli"])
    assert redact_texts(["a [token], in c, for the CLIENT"], names) == ["a [token], in c, for the CLIENT"]


@pytest.mark.parametrize("name", ["email", "Token"])
def test_a_repository_named_like_a_mask_is_masked_and_the_mask_is_not(name):
    names = repository_names([f"/srv/{name}"])
    assert redact_texts([f"the {name} repository, [email], [token]"], names) == [
        "the [repo] repository, [email], [token]"
    ]


def test_masking_again_changes_nothing():
    pieces = [text for text, _ in FORMS] + [words.format(secret) for secret, words in PLANTED.items()]
    pieces += ["**Password:** plum", "api_key => plum", "and so on"]
    draw = random.Random(1)
    texts = [draw.choice([" ", "\n", ", "]).join(draw.sample(pieces, 3)) for _ in range(2000)]
    masked = redact_texts(texts, ["moonshot-ledger"])
    assert redact_texts(masked, ["moonshot-ledger"]) == masked


@pytest.mark.parametrize(
    "text",
    [
        "The token is expired, so we decided to refresh it.",
        "See src/tickets/search/index_builder_for_every_port.py, line 12.",
        "Commit 4f2a9c1 moved to version 2.1.200.",
        f"{HEX} is the commit that broke it.",
        'Rows are identified by "port name", with primaryKey: true and auth: required.',
        "cache[fare_key] = fare",
        "| token | 200000 |",
        "docker run -p 8080:80 ferry",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert redact_texts([text]) == [text]


def test_a_piece_of_a_secret_is_masked_where_it_is_quoted_alone():
    whole = ["Connect as app:kq7Zr41xm@tcp(host9a:3306)/fares for now."]
    assert redact_document(["kq7Zr41xm", "host9a"], whole=whole) == ["[secret]", "host9a"]
