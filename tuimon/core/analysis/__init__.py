"""Arithmetic on finished runs, for showing and comparing them: reducing, smoothing, queries, differences."""
