"""Reporters: they present results and compute nothing."""
