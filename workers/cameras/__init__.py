"""Live cameras: the site file, their streams, and the visits that they see."""
