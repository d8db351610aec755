"""The fitted models and word tables. fitting/README.md says how each was made."""

from pathlib import Path

FOLDER = Path(__file__).parent
