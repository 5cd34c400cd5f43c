"""The user's pytest suite as Prosecutor, with their own functions sabotaged in memory.

`launch` makes a `project_copy`, and runs `worker` there, confined. In the worker,
`imports` gives each target function an `interceptor`, pytest collects once, and forks do the rest:
`clean` records each function's `usage`, `runner` runs the tests against each `sabotage`, and
`witness` finds a test for those that survive. `isolation` puts the copy back between them.
"""
