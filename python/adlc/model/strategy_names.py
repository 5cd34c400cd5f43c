"""The strategies that the settings must know by name."""

OF_STEPS = (
    *("together", "full_disk", "kill", "restart", "corrupt_store"),
    *("dry_run", "twice", "repeated_item", "create_again", "absent_item"),
)
"""They make a case of several steps from a whole call, not from one argument."""

OF_BYSTANDERS = ("other_item", "second_item", "alike_names")

OPTIONAL = ("swapped_folder",)
"""They run only under `--with`."""
