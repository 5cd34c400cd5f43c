"""The data that every other part shares, and its JSON."""
