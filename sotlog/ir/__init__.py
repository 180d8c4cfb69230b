"""Parsers of printed IR, and what is derived from them."""
