"""The `sotlog` command."""
