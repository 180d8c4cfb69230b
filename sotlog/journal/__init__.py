"""The append-only files that a process records into."""
