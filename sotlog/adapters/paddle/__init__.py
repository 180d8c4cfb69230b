"""Paddle's `to_static`. The hooks patch its internals, and were checked on 3.0.0 and 3.3.1."""
