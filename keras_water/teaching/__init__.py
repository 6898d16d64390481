"""Learning from a few brush strokes, on the frozen encoder's features. It needs no Keras."""
