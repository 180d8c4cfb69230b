"""Processes that stand beside a program, and record the text that it prints."""
