"""Locate, download and read the corpora that a study names."""
