"""The marks in a table's cells, which each format sets in its own way."""

SIGNIFICANT = "†"  # ends a number that differs by more than chance
CHOSEN = "★"  # ends the name of the student to choose
