"""The command-line interface: it parses options, calls a workflow and prints the result."""
