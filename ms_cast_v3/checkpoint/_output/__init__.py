"""Writes a result so that it appears whole or not at all."""
