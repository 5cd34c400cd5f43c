"""Starting, restoring and watching a server. Only `Lab` is used from outside."""
