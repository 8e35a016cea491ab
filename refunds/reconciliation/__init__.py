"""Checking our refunds against providers' reports."""
