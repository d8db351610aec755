"""Whether a summary holds what its span held."""
