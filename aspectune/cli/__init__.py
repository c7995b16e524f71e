"""The command line. A command parses, calls a plain function and prints."""
