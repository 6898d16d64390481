"""The arithmetic that one picture costs."""

import math

import keras


def count_flops(model: keras.Model) -> int:
    """Floating-point operations for one input: two for each multiply-accumulate.

    On TensorFlow these are its convolutions and matrix products; on JAX, XLA's own estimate.
    """
    shape = (1, *model.input_shape[1:])
    if keras.backend.backend() == "jax":
        import jax

        lowered = jax.jit(model).lower(jax.ShapeDtypeStruct(shape, "float32"))
        return int(lowered.cost_analysis()["flops"])

    import tensorflow as tf

    graph = tf.function(model, autograph=False).get_concrete_function(tf.TensorSpec(shape)).graph
    products = 0
    for op in graph.get_operations():
        if op.type == "Conv2D":
            depth = math.prod(op.inputs[1].shape[:3])
        elif op.type == "DepthwiseConv2dNative":
            depth = math.prod(op.inputs[1].shape[:2])
        elif op.type in ("MatMul", "BatchMatMulV2"):
            depth = op.inputs[0].shape[-1]
        else:
            continue
        products += depth * math.prod(op.outputs[0].shape)
    return 2 * products
