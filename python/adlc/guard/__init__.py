"""Watching a real agent's calls, and undoing one.

A hook is a new process for every event, so what `recorder` imports at once must load quickly.
It loads no `re`, `typing` or `dataclasses`, each of which takes about as long as a look.
"""
