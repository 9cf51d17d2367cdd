"""Pixels to vectors: decode, find the people, embed."""
