"""The API that the stand-in plays: its records, and the shapes of its answers."""
