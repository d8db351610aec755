import json
import os
import stat
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdover.hook.setup import jsonc
from holdover.hook.setup.clients import CLAUDE_CODE_EVENTS, _fingerprint
from holdover.hook.setup.entries import add_hooks
from programs import HOLDOVER, contents

JSONC = """\
// Mine.
{
\t"theme": "dark // not a comment", /* kept */
\t"hooks": {
\t\t"PreCompact": [
\t\t\t{"hooks": [{"type": "command", "command": "notify-send 'café'"}]}, // rings
\t\t],
\t},
\t"size": 1.50 // the last
}
"""
TOML = """\
# Mine.
model = 'o9'  # the big one

[mcp_servers.docs]
command = "docs"

# Trusted.
[projects."/srv/ferry"]
trust_level = "trusted"
"""
FILES = [
    ("claude-code", ".claude/settings.json", JSONC),
    ("claude-code", ".claude.json", '{"numStartups":3,"mcpServers":{"docs":{"command":"docs"}}}'),
    ("codex", ".codex/hooks.json", JSONC),
    ("codex", ".codex/config.toml", TOML),
    ("codex", ".codex/config.toml", 'mcp_servers = {docs = {command = "docs"}}\n'),
    ("codex", ".codex/config.toml", 'mcp_servers.docs.command = "docs"\nmodel = "o9"\n'),
    ("codex", ".codex/config.toml", '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = """\n[x]\ny\n"""\n'),
    ("qwen-code", ".qwen/settings.json", JSONC),
    ("opencode", ".config/opencode/opencode.jsonc", JSONC),
]


def put(home, name, content):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return home / name


def parsed(path):
    return (tomllib.loads if path.suffix == ".toml" else jsonc.loads)(path.read_text(encoding="utf-8-sig"))


def commands(path):
    hooks = parsed(path)["hooks"]
    return {event: [one["command"] for group in groups for one in group["hooks"]] for event, groups in hooks.items()}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["unix", "windows"])
@pytest.mark.parametrize(("client", "name", "text"), FILES)
def test_setup_is_idempotent_and_removing_it_gives_the_file_back(home, cli, client, name, text, saved):
    path = put(home, name, saved(text))
    cli("setup", client)
    after = path.read_bytes().decode()
    assert HOLDOVER in after
    rest = iter(after)
    assert all(character in rest for character in saved(text))
    installed = contents(home)
    assert "already" in cli("setup", client).out
    assert contents(home) == installed
    cli("setup", client, "--remove")
    assert path.read_bytes().decode() == saved(text)
    assert not [name for name, left in contents(home).items() if b"holdover" in left or "holdover" in name]


@pytest.mark.parametrize(
    ("client", "name", "content", "cause"),
    [
        ("claude-code", ".claude.json", '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}', "`hooks` is not"),
        ("claude-code", ".claude/settings.json", "[1]", "JSON object"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"),
        ("qwen-code", ".qwen/settings.json", "{}".encode("utf-16"), "UTF-8"),
        ("qwen-code", ".qwen/settings.json", '{"a": [,]}', "line 1"),
        ("opencode", ".config/opencode/opencode.json", "{ /* never closed }", "line 1"),
        ("opencode", ".config/opencode/plugins/holdover.js", "// my own", "not written by"),
    ],
)
def test_one_bad_file_stops_all_changes_and_is_named(home, cli, client, name, content, cause):
    path = put(home, name, content)
    before = contents(home)
    refusal = cli("setup", client, code=2).err
    assert str(path) in refusal
    assert cause in refusal
    assert contents(home) == before


def test_links_and_modes_stay_and_a_read_only_file_is_refused(home, cli):
    linked, shared = put(home, "dotfiles/settings.json", "{}"), put(home, "dotfiles/state.json", "")
    linked.chmod(0o440)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to(linked)
    os.link(shared, home / ".claude.json")
    assert "read-only" in cli("setup", "claude", code=2).err
    linked.chmod(0o640)
    cli("setup", "claude")
    assert (home / ".claude/settings.json").is_symlink()
    assert (stat.S_IMODE(linked.stat().st_mode), list(parsed(linked))) == (0o640, ["hooks"])
    assert parsed(shared) == {"mcpServers": {"holdover": {"command": HOLDOVER, "args": ["mcp"]}}}


@pytest.mark.parametrize(
    ("client", "variable"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR"),
        ("codex", "CODEX_HOME"),
        ("qwen", "QWEN_HOME"),
        ("opencode", "XDG_CONFIG_HOME"),
    ],
)
def test_print_shows_what_would_go_in_the_clients_own_folder_and_writes_nothing(
    home, cli, monkeypatch, client, variable
):
    monkeypatch.setenv(variable, str(home / "else where"))
    printed = cli("setup", client, "--print").out
    assert "not set up" in cli("setup", client, "--remove").out
    assert not list(home.iterdir())
    cli("setup", client)
    assert [path.name for path in home.iterdir()] == ["else where"]
    assert all(f"# {home / name}\n{text.decode()}" in printed for name, text in contents(home).items())


def test_entries_that_were_pasted_by_hand_are_not_doubled_and_keep_their_flags(home, cli):
    pasted = {"PreCompact": "holdover hook", "SessionStart": "uvx holdover hook --redact"}
    hooks = {event: [{"hooks": [{"type": "command", "command": line}]}] for event, line in pasted.items()}
    settings = put(home, ".claude/settings.json", json.dumps({"hooks": hooks}))
    server = {"command": "holdover", "args": ["mcp", "--store", "/srv/store"], "env": {"A": "1"}}
    state = put(home, ".claude.json", json.dumps({"mcpServers": {"holdover": server}}))
    cli("setup", "claude-code")
    assert commands(settings) == {
        "PreCompact": [f"{HOLDOVER} hook"],
        "SessionStart": ["uvx holdover hook --redact"],
        "UserPromptSubmit": [f"{HOLDOVER} hook --redact"],
        "PreToolUse": [f"{HOLDOVER} hook --redact"],
    }
    assert parsed(state)["mcpServers"]["holdover"] == server | {"command": HOLDOVER}


def test_codex_has_only_our_hook_approved_and_the_users_approvals_follow_their_hooks(home, cli):
    mine = {"hooks": [{"type": "command", "command": "mine"}]}
    hooks = put(home, ".codex/hooks.json", json.dumps({"hooks": {"SessionStart": [mine]}}))
    cli("setup", "codex")
    config = home / ".codex/config.toml"
    assert list(parsed(config)["hooks"]["state"]) == [f"{hooks}:session_start:1:0"]
    hooks.write_text(json.dumps({"hooks": {"SessionStart": [*parsed(hooks)["hooks"]["SessionStart"], mine]}}))
    config.write_text(
        f'{config.read_text()}\n# Later.\n[hooks.state."{hooks}:session_start:2:0"]\ntrusted_hash = "x"\n'
    )
    cli("setup", "codex", "--remove")
    assert parsed(config) == {"hooks": {"state": {f"{hooks}:session_start:1:0": {"trusted_hash": "x"}}}}
    assert "# Later." in config.read_text()


def test_an_approval_is_the_one_that_codex_itself_works_out():
    """As Codex 0.177.4 lists it for this hook."""
    assert (
        _fingerprint("compact", {"type": "command", "command": "holdover hook"})
        == "sha256:fdf1d8bb2a540944565d43796af8610a03618274aeaf877380b719c6c31f92c9"
    )


def test_the_plugin_has_the_hooks_that_setup_writes_and_setup_does_not_double_it(home, cli):
    root, settings = Path(__file__).parents[2], {}
    plugin = json.loads((root / "hooks/hooks.json").read_text())
    add_hooks(settings, CLAUDE_CODE_EVENTS)
    assert plugin["hooks"] == json.loads(json.dumps(settings["hooks"]).replace(HOLDOVER, "holdover"))
    assert all((root / "hooks" / module).is_file() for module in plugin["modules"])
    put(home, ".claude/settings.json", '{"enabledPlugins": {"holdover@holdover": true}}')
    assert "plugin is enabled" in cli("setup", "claude-code", code=2).err


KEYS = st.sampled_from(["a", "b", "//", '"},'])
VALUES = st.recursive(
    KEYS | st.none(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
OBJECTS = st.dictionaries(KEYS, VALUES)


@given(OBJECTS, OBJECTS, st.sampled_from(["\n", " // c, ]\n", " /* } */ ", " "]))
def test_any_edit_gives_the_wanted_value(before, wanted, gap):
    text = json.dumps(before, indent=1).replace("\n", gap)
    assert jsonc.loads(text) == before
    assert jsonc.loads(jsonc.edited(text, wanted)) == wanted
