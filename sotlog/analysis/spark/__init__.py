"""The Spark engine. DuckDB binds each query, and Spark reads the files."""
