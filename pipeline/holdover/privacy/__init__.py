"""All masking of secrets and names."""
