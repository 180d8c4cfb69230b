"""Hooks that turn what other libraries do into events."""
