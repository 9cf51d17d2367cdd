"""The site report: how well people are recognised, worked out with no labels."""
