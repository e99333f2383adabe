"""The `dman` command. Each subcommand is one module, which imports torch only when it runs."""
