"""Hooks on MindSpore's compilers. Checked against 2.10.0."""
