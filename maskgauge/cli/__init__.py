"""The verbs: arguments, printing and exit codes."""
