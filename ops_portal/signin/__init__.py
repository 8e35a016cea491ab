"""Signing in: a password with a second factor, or the company's identity provider."""
