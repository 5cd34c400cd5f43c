"""Ways to capture real state."""
