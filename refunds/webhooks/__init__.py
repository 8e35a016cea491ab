"""Providers' signed events."""
