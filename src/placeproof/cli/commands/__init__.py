"""One module for each command, with a function `command`. Each imports its work only when it runs."""
