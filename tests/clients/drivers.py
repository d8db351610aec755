"""Real clients, each started with an empty environment, a scratch home and a made-up key, against the mock."""

import json
import queue
import subprocess
import threading
from itertools import count

KEY = "made-up-key"


class Client:
    """One process and one session. `prepare` writes only what points the client at the mock and keeps it quiet."""

    def __init__(self, scene):
        self.scene, self._lines, self._ids = scene, queue.Queue(), count(1)
        self.process = subprocess.Popen(
            [scene.programs / self.COMMAND[0], *self.COMMAND[1:]],
            env=scene.environment | self.variables(scene.mock.url),
            cwd=scene.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=(scene.home / "stderr.txt").open("a"),
            text=True,
        )
        threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout)], daemon=True).start()
        self.begin()

    @staticmethod
    def prepare(scene):
        pass

    def begin(self):
        pass

    def calling(self, tool):
        """The calls that a model makes to use one of our tools."""
        return [(tool, {})]

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def until(self, wanted):
        while True:
            line = self._lines.get(timeout=180)
            message = json.loads(line) if line.startswith("{") else {}
            if message.get("method") == "session/request_permission":
                option = next(o for o in message["params"]["options"] if o["kind"] == "allow_once")
                outcome = {"outcome": "selected", "optionId": option["optionId"]}
                self.send(jsonrpc="2.0", id=message["id"], result={"outcome": outcome})
            elif wanted(message):
                return message

    def ask(self, method, **params):
        self.send(jsonrpc="2.0", id=(number := next(self._ids)), method=method, params=params)
        reply = self.until(lambda message: message.get("id") == number and "method" not in message)
        assert "error" not in reply, reply
        return reply["result"]

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()


class ClaudeCode(Client):
    COMMAND = ("claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    COMMAND += ("--permission-mode", "default", "--allowedTools", "mcp__holdover,mcp__plugin_holdover_holdover")
    FULL, READ = 990_000, ("Read", "file_path")

    @staticmethod
    def variables(url):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY} | dict.fromkeys(quiet, "1")

    def say(self, text):
        self.send(type="user", message={"role": "user", "content": text})
        self.session_id = self.until(lambda message: message.get("type") == "result")["session_id"]

    def compact(self):
        self.say("/compact")

    def calling(self, tool):
        prefix = "holdover" if (self.scene.home / ".claude/skills").exists() else "plugin_holdover_holdover"
        return [("ToolSearch", {"query": f"select:mcp__{prefix}__{tool}"}), (f"mcp__{prefix}__{tool}", {})]


class Codex(Client):
    COMMAND = ("codex", "app-server")
    FULL, READ = 150_000, ("view_image", "path")

    @staticmethod
    def prepare(scene):
        (scene.home / ".codex").mkdir()
        (scene.home / ".codex/config.toml").write_text(
            'model = "mock-model"\nmodel_provider = "mock"\nmodel_auto_compact_token_limit = 100000\n'
            "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
            "[features]\nplugins = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{scene.mock.url}/v1"\nenv_key = "MOCK_KEY"\n'
        )

    @staticmethod
    def variables(url):
        return {"MOCK_KEY": KEY}

    def begin(self):
        self.ask("initialize", clientInfo={"name": "trial", "version": "1"})
        self.send(method="initialized")
        self.session_id = self.ask("thread/start", cwd=str(self.scene.project), approvalPolicy="never")["thread"]["id"]

    def say(self, text):
        self._turn("turn/start", input=[{"type": "text", "text": text}])

    def compact(self):
        self._turn("thread/compact/start")

    def _turn(self, method, **params):
        self.ask(method, threadId=self.session_id, **params)
        self.until(lambda message: message.get("method") == "turn/completed")


class _Acp(Client):
    def begin(self):
        self.ask("initialize", protocolVersion=1, clientCapabilities={})
        self.session_id = self.ask("session/new", cwd=str(self.scene.project), mcpServers=[])["sessionId"]

    def say(self, text):
        self.ask("session/prompt", sessionId=self.session_id, prompt=[{"type": "text", "text": text}])


class QwenCode(_Acp):
    COMMAND = ("qwen", "--acp")
    FULL, READ = 172_000, ("read_file", "file_path")

    @staticmethod
    def prepare(scene):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
            "security": {"auth": {"selectedType": "openai"}},
            "model": {"generationConfig": {"contextWindowSize": 200_000}},
            "memory": {"enableManagedAutoMemory": False},
            "ui": {"enableFollowupSuggestions": False},
        }
        (scene.home / ".qwen").mkdir()
        (scene.home / ".qwen/settings.json").write_text(json.dumps(settings, indent=2))

    @staticmethod
    def variables(url):
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "mock-model", "OPENAI_API_KEY": KEY}

    def compact(self):
        self.say("/compress")

    def calling(self, tool):
        name = f"mcp__holdover__{tool}"
        return [("tool_search", {"query": f"select:{name}"}), ("tool_call", {"name": name, "arguments": {}})]


class OpenCode(_Acp):
    COMMAND = ("opencode", "acp")
    FULL, READ = 195_000, ("read", "filePath")

    @staticmethod
    def prepare(scene):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{scene.mock.url}/v1", "apiKey": KEY},
            "models": {"mock-model": {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {"model": "mock/mock-model", "share": "disabled", "provider": {"mock": provider}}
        (scene.home / ".config/opencode").mkdir(parents=True)
        (scene.home / ".config/opencode/opencode.json").write_text(json.dumps(settings, indent=2))

    @staticmethod
    def variables(url):
        quiet = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in quiet} | {"npm_config_offline": "true"}

    def compact(self):
        self.say("/compact")


CLIENTS = {"claude-code": ClaudeCode, "codex": Codex, "qwen-code": QwenCode, "opencode": OpenCode}
