"""From pixels to a water probability: the Segmenter and its runtimes."""
