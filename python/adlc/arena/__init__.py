"""The disposable tree, and the confined server that works in it."""
