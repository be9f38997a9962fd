"""Google's rich results: what each asks for, as data, and whether a view has it."""
