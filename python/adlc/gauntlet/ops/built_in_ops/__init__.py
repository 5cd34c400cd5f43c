"""The built-in ops and their laws. Any file put here is found."""
