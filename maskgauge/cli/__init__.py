"""One module a verb: arguments, printing and exit codes."""
