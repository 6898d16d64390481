"""From masks to scores, measurements and pictures."""
