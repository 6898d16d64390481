"""Keys, signed manifests and their verification."""
