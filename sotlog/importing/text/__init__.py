"""From a file as it was saved to the clean lines that each process printed."""
