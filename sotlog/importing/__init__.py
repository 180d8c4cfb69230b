"""`sotlog import`: makes a run of logs that were printed without sotlog."""
