"""The `keras-water` command: one thin module for each subcommand."""
