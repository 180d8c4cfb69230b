"""Parsers of the text that frameworks print."""
