"""Answers as text for a terminal, Markdown, HTML and charts. Formatting only."""
