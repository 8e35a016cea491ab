"""The demo: a whole installation in a temporary home, against the sandbox."""
