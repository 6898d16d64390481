"""The loss. Ignored pixels have no weight in any part of it."""

from keras import ops

from keras_water.arrays import Tensor


def blend(water: Tensor, counted: Tensor, probability: Tensor, share: float) -> Tensor:
    """A target's water, with this share of it taken from a teacher's probability."""
    return (1 - share) * water + share * probability * counted


def segmentation_loss(logits: Tensor, target: Tensor, dice_weight: float) -> Tensor:
    """Cross-entropy plus `dice_weight` times the Dice loss, both pooled over the batch.

    Args:
        logits: (N, H, W, 1), float32.
        target: (N, H, W, 2): the share of each pixel that is water, and the share that counts.
        dice_weight: 0 leaves plain cross-entropy.
    """
    logits, water, counted = logits[..., 0], target[..., 0], target[..., 1]
    entropy = ops.sum(counted * ops.softplus(logits) - water * logits)
    loss = entropy / ops.maximum(ops.sum(counted), 1.0)
    if dice_weight:
        probability = ops.sigmoid(logits)
        overlap = 2 * ops.sum(probability * water) + 1
        loss += dice_weight * (1 - overlap / (ops.sum(probability * counted + water) + 1))
    return loss
