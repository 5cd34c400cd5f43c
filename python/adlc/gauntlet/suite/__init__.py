"""The user's pytest suite as Prosecutor, with their own functions sabotaged in memory.

`launch` starts `worker` in a fresh interpreter. There `imports` gives each target function a
`stand`, pytest collects once, and forks of that process do the rest: `survey` watches the clean
suite, `trial` runs it against each `sabotage`, and `witness` finds a test for those that survive.
"""
