"""The command that starts a server, its process and its confinement."""
