"""Sending people and their samples to a running service."""
