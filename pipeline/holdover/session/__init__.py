"""Questions of one log."""
