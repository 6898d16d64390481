"""The trainer, with its input pipeline, augmentation, losses and schedules."""
