"""Cases of several steps: finding those that fit a tool, and playing them."""
