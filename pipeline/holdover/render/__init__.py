"""Answers as text for a terminal, JSON or CSV. Formatting only."""
