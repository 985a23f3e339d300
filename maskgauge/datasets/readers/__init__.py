"""One module a file format. Each imports its library at the top, and loads on first use."""
