"""`adlc proxy`: passes a real host's calls to a real server, and judges each."""
