"""The process that masks the rows of an import, and writes them as Parquet."""
