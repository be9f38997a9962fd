"""The plain data that the rest of the core speaks in: captures, trees, items, changes and addresses."""
