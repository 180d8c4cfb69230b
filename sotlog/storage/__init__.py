"""Runs on disk: finding them, and sealing journals into Parquet."""
