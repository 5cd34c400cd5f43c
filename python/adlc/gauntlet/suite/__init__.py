"""The user's pytest suite as Prosecutor, with their own functions sabotaged in memory.

`launch` makes a `project_copy`, and runs `worker` there, confined. In the worker, `imports` gives
each target function an `interceptor` and `switches` for its `edits`, and pytest collects once.
`clean` records each function's `usage`, and `plan` chooses the defendants. `run` then has `trials`
try them, as `tasks` in forks that `isolation` keeps apart. For those that survive, `witness` plays
`candidates`, made by `script` or `borrowed` from the tests, and their `variations`, on a `stage`.
"""
