"""The `plyground` command: one module a subcommand."""
