"""From DuckDB's SQL to Spark's, through sqlglot's tree. What has no rule here is refused.

sqlglot alone maps names to names, and many functions of one name answer differently.
"""
