"""Collect, hash, import and validate user-defined classes, so that a job can carry their source."""
