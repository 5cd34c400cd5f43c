"""The checks: from what a case did to a suspicion. None makes a call."""
