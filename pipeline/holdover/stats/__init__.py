"""Statistics on frames, with no input or output."""
