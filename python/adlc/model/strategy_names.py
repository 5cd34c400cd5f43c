"""The strategies that make a case of several steps from a whole call, not from one argument."""

OF_STEPS = (
    *("together", "full_disk", "kill", "restart", "corrupt_store"),
    *("dry_run", "twice", "repeated_item", "create_again", "other_item", "absent_item"),
)
