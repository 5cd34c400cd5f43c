"""What a case did: its effects, and the facts and patterns in them."""
