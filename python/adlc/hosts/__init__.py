"""The programs that run an agent and its tools: their hooks, and their settings.

A hook is a new process for every event, so what `hook` imports must load quickly.
"""
