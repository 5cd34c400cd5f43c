"""Ways to turn a spec into cases."""
