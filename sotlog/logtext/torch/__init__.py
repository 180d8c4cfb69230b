"""Parsers of the payloads in torch's structured trace."""
