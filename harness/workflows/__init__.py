"""The use cases: each takes a request and an observer, and returns data."""
