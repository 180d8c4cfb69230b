"""What the adapters of all compilers share."""
