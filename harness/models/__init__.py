"""Networks, their inputs, and saved taggers."""
