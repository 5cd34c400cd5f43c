"""Sabotage of the built-in ops. Any file put here is found."""
