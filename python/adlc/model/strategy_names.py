"""The strategies that the settings must know by name."""

OF_STEPS = (
    *("together", "full_disk", "kill", "restart", "corrupt_store"),
    *("dry_run", "twice", "repeated_item", "create_again", "absent_item"),
)
"""They make a case of several steps from a whole call, not from one argument."""

OF_BYSTANDERS = ("other_item", "second_item", "alike_names")

OF_ARRIVAL = (
    *("other_value", "empty_value", "second_entry", "added_entry", "long_number", "calendar_date"),
    *("zoned_time", "long_text", "foreign_text", "markup", "fraction", "first_page"),
)
"""They follow one argument into a request, a file or a row."""

OF_ANSWERS = (
    *("api_refuses", "api_fails_once", "api_hangs_up", "api_says_no"),
    *("no_content", "second_page"),
)
"""They make the seed's own call, and change what the stand-in answers."""

UNREGISTERED = (*OF_STEPS, *OF_BYSTANDERS, *OF_ARRIVAL, *OF_ANSWERS)
"""With those that `@strategy` registers, these are all that there are."""

OPTIONAL = ("swapped_folder", "bare_dots")
"""They run only under `--with`."""
