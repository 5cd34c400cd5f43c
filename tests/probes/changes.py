"""A short way to write a diff."""


def signed(diff):
    """`+created ~modified -deleted`."""
    groups = zip("+~-", (diff.created, diff.modified, diff.deleted), strict=True)
    return " ".join(sign + path for sign, paths in groups for path in paths)


def change_by(probe, action, *arguments):
    before = probe.capture()
    action(*arguments)
    return signed(probe.diff(before, probe.capture()))
