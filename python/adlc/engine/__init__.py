"""`adlc test`: seeds, trials, checks and findings."""
