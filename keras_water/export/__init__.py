"""SavedModel and TFLite exports, each checked against its source."""
