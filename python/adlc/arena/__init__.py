"""The disposable tree, and putting it back."""
