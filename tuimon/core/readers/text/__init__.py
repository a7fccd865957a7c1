"""Reads any text log, by the shapes of its lines."""
