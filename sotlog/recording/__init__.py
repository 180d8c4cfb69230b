"""Inside the training process: from an event to a journal line."""
