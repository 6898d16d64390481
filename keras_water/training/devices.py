"""Where training runs, and the precision that suits it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import keras

from keras_water.training.settings import TrainingSettings


@dataclass(frozen=True)
class Hardware:
    """The devices to train on, the Keras precision policy, and whether XLA compiles the step."""

    devices: list[str]
    policy: str
    xla: bool

    @property
    def op_by_op(self) -> bool:
        """Whether TensorFlow runs each op by itself, so that its fused ones pay."""
        return not self.xla and keras.backend.backend() == "tensorflow"


def choose_hardware(settings: TrainingSettings) -> Hardware:
    """Mixed precision and XLA on GPUs; on a CPU, float32 without XLA is the fastest."""
    devices = keras.distribution.list_devices()
    on_gpu = devices[0].startswith("gpu")
    automatic = "mixed_float16" if on_gpu else "float32"
    policy = automatic if settings.precision == "auto" else settings.precision
    # JAX has no other way to run a whole step at once.
    xla = on_gpu or keras.backend.backend() == "jax"
    return Hardware(devices, policy, xla if settings.xla is None else settings.xla)


def device_scope(hardware: Hardware) -> Callable[[], AbstractContextManager[object]]:
    """Within its scopes, models are mirrored on every device and batches are split among them."""
    if len(hardware.devices) == 1:
        return nullcontext
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return tf.distribute.MirroredStrategy(hardware.devices).scope
    return keras.distribution.DataParallel(devices=hardware.devices).scope
