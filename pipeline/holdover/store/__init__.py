"""The Parquet store: reading it, and changing it in commits."""
