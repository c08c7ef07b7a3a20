"""The command-line tools: arguments in, one library call."""
