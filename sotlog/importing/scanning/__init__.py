"""Cuts clean lines into records, and gathers the rows that formats make of them."""
