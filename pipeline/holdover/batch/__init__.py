"""The batch job: logs in, store out."""
