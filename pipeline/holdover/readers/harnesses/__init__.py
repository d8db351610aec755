"""A module for each harness: its records to events and rounds."""
