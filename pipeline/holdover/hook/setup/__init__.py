"""Installs the hook and the MCP server in a client's own settings, and takes them out again."""
