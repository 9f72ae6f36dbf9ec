"""Each module here is the command of the same name, and defines `run_command`.

A command imports its workflow when it runs, so that `--help` imports no heavy library.
"""
