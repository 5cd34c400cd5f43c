"""Ways to turn a call that works into cases. No strategy makes a call."""
