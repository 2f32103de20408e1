"""One file for each subcommand. Heavy libraries are imported only when a command runs."""
