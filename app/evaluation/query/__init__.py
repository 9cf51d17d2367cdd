"""Query-conditioned fusion: methods that learn from other people what a query is worth."""
