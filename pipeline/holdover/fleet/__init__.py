"""Questions of a store."""
