"""Work on a whole stored gallery: archive, restore and re-embed."""
