"""What a program needs to work with a dprime service."""
