"""Writes what a store holds as files for other tools."""
