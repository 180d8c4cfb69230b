"""Questions about runs: SQL, phrases and the diff."""
