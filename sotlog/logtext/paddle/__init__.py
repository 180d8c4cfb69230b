"""Parses what Paddle prints, from 2.6 to 3.3."""
