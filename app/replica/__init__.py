"""What keeps one process in step with the database: log, epochs, searcher and sweep."""
