"""A file's bytes to typed records, whatever the harness."""
