"""A site trains its own STFER on the crops that it has kept, and tests it before it switches."""
