"""Calls that a language model proposes."""
