"""From folders, manifests and packs to a running service."""
