import asyncio
import json
import os

import holdover
from holdover.mcp.replies import MAX_REPLY_CHARS
from holdover.mcp.server import build_server
from logs import REJECTION, RULE, ClaudeLog, ferry
from mcp import Client, StdioServerParameters
from programs import HOLDOVER


def call(server, tool, **arguments):
    async def ask():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(ask())


def test_the_sdks_client_calls_every_tool_over_stdio(home, cli):
    log = ferry(cwd=str(home))
    holdover.run(log.write(home / ".claude/projects/p"))

    async def converse():
        async with Client(StdioServerParameters(command=HOLDOVER, args=["mcp"], env=dict(os.environ))) as client:
            replies = {}

            async def ask(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                replies[tool] = result.structured_content or result.content[0].text

            await ask("session_forgotten", session_id=log.session_id[:8], classes=["rejected"], round=1, limit=5)
            await ask("session_handoff")
            await ask("session_search", query="did we already try redis?")
            await ask("show", address=replies["session_search"]["matches"][0]["address"])
            await ask("session_verify", claims=[RULE, "We chose a blue logo for the kiosk."])
            await ask("fleet_rates", by="class,round")
            assert set(replies) == {tool.name for tool in (await client.list_tools()).tools}
            return replies

    replies = asyncio.run(converse())
    same = cli("session", "forgotten", "--class", "rejected", "--round", 1, "--limit", 5, "--redact", "--json").json
    assert replies["session_forgotten"] | {"receipt": None} == same | {"receipt": None}
    assert RULE in replies["session_handoff"]
    assert replies["show"]["text"] == REJECTION
    assert [claim["verdict"] for claim in replies["session_verify"]["claims"]] == ["dropped", "unknown"]
    assert replies["fleet_rates"]["rates"] == cli("rates", "--by", "class,round", "--json").json["rates"]


def test_only_logs_below_a_root_are_read(home, cli):
    inside, outside = ferry("in"), ferry("out")
    path, hidden = inside.write(home / "root"), outside.write(home / "root-not")
    (home / "root/link.jsonl").symlink_to(hidden)
    cli("run", hidden)
    server = build_server([str(home / "root")])
    assert not call(server, "session_forgotten", session_id=str(path)).is_error
    for name in (hidden, "root/link.jsonl", f"root/../root-not/{hidden.name}", f"{hidden}#a", outside.session_id):
        assert call(server, "session_forgotten", session_id=str(name)).is_error
    tool_result = cli("session", "manifest", hidden, "--json").json["items"][3]["address"]
    assert call(server, "show", address=tool_result).structured_content["status"] == "unknown"


def test_replies_stay_small_and_a_long_item_comes_in_pages(home, cli):
    log = ClaudeLog(cwd=str(home)).tool("Read", {}, "0123456789" * 700)
    for number in range(250):
        log.assistant(f"I decided to give gate number {number} its own printer.")
    path = log.compact().write(home / ".claude/projects/p")
    [reply] = call(build_server(), "session_forgotten", limit=200).content
    assert len(reply.text) <= MAX_REPLY_CHARS
    assert (json.loads(reply.text)["truncated"], json.loads(reply.text)["forgotten_total"]) == (True, 250)
    address = cli("session", "manifest", path, "--json").json["items"][1]["address"]
    first = call(build_server(), "show", address=address).structured_content
    rest = call(build_server(), "show", address=address, offset=first["next_offset"]).structured_content
    assert (first["text"] + rest["text"], rest["next_offset"]) == ("0123456789" * 700, None)
