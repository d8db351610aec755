"""Other summarisers, run over the spans of a store."""
