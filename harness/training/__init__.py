"""Training loops, with their optimizer, seeding and devices."""
