"""Live books: a trader with a name, an owner, a clock and a journal."""
