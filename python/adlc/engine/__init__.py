"""`adlc test`: seeds, cases and findings."""
