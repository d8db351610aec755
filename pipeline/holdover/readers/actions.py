"""What the tool calls of a first-format store did. It kept only their names, and its logs may be gone."""

import polars as pl

# The names, in small letters, that the harnesses of that format gave their tools. They can no longer change.
_TOOLS = {
    "read": "read notebookread view read_file",
    "edit": "edit multiedit write notebookedit patch apply_patch create write_file replace",
    "run": "bash powershell shell local_shell shell_command exec_command run_shell_command",
}
_HARNESSES = "^(?:claude-code|codex|pi|opencode|gemini-cli|copilot):"
_ACTION_OF = {tool: action for action, tools in _TOOLS.items() for tool in tools.split()}


def with_actions(events: pl.DataFrame) -> pl.DataFrame:
    """Fill in `action` where it is null. In a plain log a tool's name means whatever its author chose."""
    named = pl.col("tool").str.to_lowercase().replace_strict(_ACTION_OF, default=None, return_dtype=pl.String)
    known = pl.col("store_id").str.contains(_HARNESSES) & pl.col("failed").is_null()
    return events.with_columns(pl.col("action").fill_null(pl.when(known).then(named)))
