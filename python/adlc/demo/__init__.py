"""The sample server of `adlc demo`."""
