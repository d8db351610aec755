"""A judge labels a sample of sentences."""
