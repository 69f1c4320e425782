"""The `ncd` command."""
