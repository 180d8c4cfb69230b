"""The parts of `sotlog shell`: reading, completing and cancelling statements."""
