"""What tuimon knows of words, kept as data."""
