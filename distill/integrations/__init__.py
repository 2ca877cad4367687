"""Our parsers inside other tools. Each module needs an extra."""
