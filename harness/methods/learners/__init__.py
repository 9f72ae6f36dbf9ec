"""The algorithms that meta-train an initialization."""
