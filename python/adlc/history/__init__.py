"""Showing and exporting a checkout's history, without its credentials."""
