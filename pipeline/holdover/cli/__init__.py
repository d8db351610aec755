"""The command line. Each command is a module that imports what is heavy only when it runs."""
