"""The strategies that make a case of several steps from a whole call, not from one argument."""

OF_STEPS = (
    *("together", "full_disk", "kill", "restart", "corrupt_store"),
    *("dry_run", "twice", "repeated_item", "create_again", "absent_item"),
)
OF_BYSTANDERS = ("other_item", "second_item", "alike_names")
