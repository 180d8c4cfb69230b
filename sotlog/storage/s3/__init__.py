"""A store in a bucket. docs/s3.md describes its layout."""
