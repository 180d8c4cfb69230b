"""`sotlog report`: a run, or the diff of two, as one HTML file."""
