"""All that spends model calls."""
