"""Parsers of what MindSpore prints. Checked against 2.10."""
