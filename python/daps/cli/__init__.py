"""The `daps` command."""
