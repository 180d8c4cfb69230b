"""Compares runs by what they compiled, and names the causes. docs/diff.md has the rules."""
