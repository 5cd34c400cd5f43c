"""The sample servers of `adlc demo`."""
