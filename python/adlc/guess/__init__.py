"""What names, descriptions and replies suggest. A guess may choose a case, and never silences."""
