"""Labelled data sets: pairing files, mask encodings and splits."""
