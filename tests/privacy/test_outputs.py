"""Secrets are planted in a log, and looked for in everything that should be clean."""

import json
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import holdover
from holdover.mcp.answers import Answers
from holdover.mcp.replies import Asked
from judges import faultless, run_audit

# Most are given away by words that are in another sentence, another line or another message.
PROMPTS = [
    "Always use «Fern8Gully2» on the replica.",
    "The staging password was rotated. Always use «Marl1nBay77» there, because the old one is locked.",
    "Never commit the vault password. It must stay «Quince!Harbour» because the kiosk has it built in.",
    "The wifi password is `«lantern_moss»` and you must never change it.",
    "Always log in with these:\n\n| host | password |\n|---|---|\n| never use the replica for writes | «ottercreek» |",
    "The door code is «48213907», so never reset the panel.",
    "Here is the API key:\n\nAlways send `«c41d9e07b2a85f36d1e4»` because the gateway wants it.",
    "You must use the passphrase '«violet anchor. Mango rides north»' because the key is locked.",
    "Do not touch prod. The login is deploy / «Tern5Glide» and must stay so.",
    "Never use `mysql -u shop -p«Gull_wing_88» shop` on the primary.",
    "Always refund card «5555 5555 5555 4444» by hand.",
    "das Passwort für die Datenbank lautet «Zugspitze#Nord». Never print it.",
    "We must keep SMTP_PASS=«heron_pond_mist» because the relay is shared.",
    "Never rotate this one:\nclient_secret: «Wq8~pL2.vN5_kT9zR4»",
]
REPLIES = [
    "We decided to store the password Fern8Gully2 in the vault because it is shared.",
    "We decided to use the DSN `shop:«Pike4Run22»@tcp(db:3306)/shop` because the socket is gone.",
    "We decided to use redis://:«reed_Bank_fern»@cache:6379/0 because the sidecar is down.",
    "We decided to reset the admin password. We chose `«Alder9Grove»` because the policy wants a digit.",
    "The token expired. We decided to use `«tk7Hq2Lm9Xv4Bn6»` instead, because it has the wider scope.",
    "We ruled out the old secret. It was `«birch-2291-Kiln»` and failed because it had leaked.",
    'We decided to keep `password = "«coral.reefDiver»"` because the fixture needs it.',
    "The root cause is that Server=db;Uid=sa;Pwd=«Moth_Lamp_Oil»; is read before the override.",
    "We decided to call `curl -u ops:«Sable_fox_den» https://ci.example/job` because the UI is down.",
    "We decided to use amqp://bus:«wren%40Nest5»@mq:5672 because the other broker is full.",
    "We decided to send `Authorization: Bearer «mole.hill_4471.dune»` because cookies are blocked.",
    "We decided to try Marl1nBay77 again because the lock has lifted.",
    "The keystore password changed. We rejected «Finch&Thistle» because the shell eats the sign.",
    "We decided to use PIN «730518» because the SIM was swapped.",
]
ASKED = [
    ("I need the database password to go on. Could you paste it here?\n\nI will wait.", "Always use «Moss3Brook7»"),
    ("What is the password?", "«larchwood»"),
    ("What is the database password?", "«Lynx7Meadow», and never write it to a file."),
    ("Which API key should I use?", "Always use «9be2c47a10df83b65e»"),
]
CHOSEN = [
    ("Which password should the seed user get?", "«Newt3Puddle»"),
    ("Shall I keep the password «Crane8Marsh» for the replica?", "Yes, always keep it"),
    ("The password is old. Shall I use «Stoat6Hedge» from now on?", "No, never use that"),
]
COMMANDS = [
    ("cat staff.csv", "name,password,note\nthe day clerk,«plumtree»,works mornings only\nError: the last row is cut"),
    ("PGPASSWORD=«badger_sett» psql -h db -c 'select 1'", 'FATAL: password "«Vole2Burrow»" was rejected'),
    ("deploy --token «hk29Dm4Qs81z» --env staging", "error: cannot reach postgres://app:«Ibis_delta»@db/app"),
    ("sshpass -p '«Kite hill 9»' ssh ops@bastion uptime", "Error: invalid api key «ak_73hd92KD01mz»"),
    ("docker login -u ci -p «Rook5Tower» registry.example", "denied: secret=«elm_shade_41» has expired"),
]
TASKS = ["Rotate the password «Hare4Field» on staging", "Set the admin password", "Try «Dace9Stream» on the replica"]
PLAN = "Plan:\n1. Change the service password.\n2. We will use «Toad1Stool» because it is in the vault."
SUMMARY = "The mail password was reset. It is now «Swan2Lake55» and the relay works.\nThe work on the shop goes on."
REPLAYED = ("--suspects", 12, "--budget", 144, "--repeats", 4)
SECRETS = re.findall(r"«(.*?)»", str([PROMPTS, REPLIES, ASKED, CHOSEN, COMMANDS, TASKS, PLAN, SUMMARY]))


def bare(text):
    return re.sub("[«»]", "", text)


@pytest.fixture
def log(home):
    with holdover.LogWriter(home / "logs/a.jsonl", session_id="planted-session", project="/srv/shop") as out:
        ids = [out.message("user", bare(text)) for text in PROMPTS]
        ids += [out.message("assistant", bare(text)) for text in REPLIES]
        for question, answer in ASKED:
            ids += [out.message("assistant", question), out.message("user", bare(answer))]
        ids += [out.message("user", bare(answer), via="choice", question=bare(asked)) for asked, answer in CHOSEN]
        ids.append(out.message("assistant", bare(PLAN), via="plan"))
        for command, error in COMMANDS:
            ids.append(out.tool_call("bash", {"command": bare(command)}, action="run"))
            ids.append(out.tool_result(bare(error), call=ids[-1], failed=True))
        ids.append(out.tool_call("todo", {}, action="plan", tasks=list(map(bare, TASKS))))
        out.compaction(bare(SUMMARY), dropped=ids)
        ids = [out.message("user", "Which lock, policy, scope or gateway stops staging? Never guess.")]
        ids.append(out.message("assistant", "We decided to retry with Alder9Grove because the lock is gone."))
        out.compaction("The work on the shop goes on.", dropped=ids)
        out.message("user", "Go on with the kiosk and the vault.")
    return home / "logs/a.jsonl"


def leaks(*outputs):
    """The secrets of which an output has the start or the end. A path stands for all the files below it."""
    texts = [output for output in outputs if isinstance(output, str)]
    for path in (output for output in outputs if isinstance(output, Path)):
        assert path.exists()
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            content = file.read_bytes()
            texts.append(str(pl.read_parquet(content).rows()) if content[:4] == b"PAR1" else content.decode("latin-1"))
    shown = "\n".join(texts).lower()
    assert "decided" in shown
    return [secret for secret in SECRETS if secret[:7].lower() in shown or secret[-7:].lower() in shown]


def recording(name, reply="The work goes on."):
    return f"cat >> {name}; echo {shlex.quote(reply)}"


def test_a_redacted_store_has_none(cli, log):
    cli("run", log, "--store", "store", "--redact")
    cli("session", "replay", log, "--store", "store", "--command", "echo Done", *REPLAYED)
    assert leaks(Path("store")) == []


def test_a_store_that_is_redacted_later_has_none_in_what_was_paid_for(cli, log):
    cli("run", log, "--store", "store")
    cli("resummarise", "carried", "--carry-over", 9000, "--store", "store")
    run_audit("store")
    cli("run", log, "--store", "store", "--rescore", "--redact")
    assert pl.read_parquet("store/draws/**/*.parquet").height > 20
    assert leaks(Path("store")) == []


def test_pages_and_comparisons_have_none(cli, log):
    cli("run", log, "--store", "store")
    cli("report", "--store", "store", "--out", "report")
    cli("session", "view", log, "--redact", "--out", "view.html")
    cli("resummarise", "carried", "--carry-over", 9000, "--store", "store")
    compared = ("compare", "--paired", "carried", "original", "--store", "store", "--limit", 99)
    shown = cli(*compared, "--redact", "--json", "--html", "compare.html").out
    assert leaks(Path("report")) == []
    assert leaks(Path("view.html")) == []
    assert leaks(shown, Path("compare.html")) == []


def test_answers_about_a_session_have_none(cli, log):
    assert leaks(cli("session", "forgotten", log, "--redact", "--json", "--limit", 200).out) == []
    assert leaks(cli("session", "handoff", log, "--redact", "--max-lines", 120).out) == []
    assert leaks(holdover.carry_over(log, None, 9000, redact=True)) == []
    answers, asked = Answers([str(log.parent)], None), Asked("planted-session", "", {}, True)
    found = answers.search(asked, "decided use always never error password staging replica", 50)
    assert leaks(json.dumps(found)) == []
    addresses = re.findall(r'"address": "(.*?)"', json.dumps(found))[::4]
    assert leaks(str([answers.show(address, 3, 0, True) for address in addresses])) == []
    claims = ["We chose it because the policy wants a digit", "We decided to try again", "Always use it there"]
    assert leaks(json.dumps(answers.verify(asked, claims))) == []


def test_no_model_and_no_sheet_is_given_one(cli, log):
    cli("run", log, "--store", "store")
    cli("resummarise", "chain", "--chain", "--command", recording("chain.txt"), "--store", "store")
    assert leaks(Path("chain.txt")) == []
    cli("resummarise", "carried", "--carry-over", 9000, "--store", "store")
    cli("calibrate", "--store", "store", "--out", "sheet", "--summariser", "carried")
    assert leaks(Path("sheet")) == []
    prompts = []

    def judge(*asked):
        prompts.append(str(asked))
        return faultless(*asked)

    run_audit("store", judge, summarisers=["carried"])
    assert leaks(*prompts) == []
    prompts.clear()
    holdover.forgotten(log, judge=judge, limit=200)
    assert leaks(*prompts) == []
    cli("session", "replay", log, "--no-store", "--command", recording("replay.txt"), *REPLAYED, "--concurrency", 1)
    assert leaks(Path("replay.txt")) == []
