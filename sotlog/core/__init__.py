"""What the recording side and the reading side share. Standard library only."""
