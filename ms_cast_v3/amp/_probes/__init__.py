"""Runs one batch and reports on it."""
