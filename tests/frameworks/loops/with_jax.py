"""Loops of JAX. Each is profiled from its first call, with no warm-up."""

import time
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from recording import LOGS, main, timed

SIZES = (784, 2048, 10)


def initial_weights():
    shapes = pairwise(SIZES)
    return [(jnp.asarray(0.01 * np.random.randn(m, n), "float32"), jnp.zeros(n)) for m, n in shapes]


def batches(count: int, size: int = 512):
    labels = np.eye(10, dtype="float32")[np.random.randint(10, size=size)]
    return [(np.random.rand(size, SIZES[0]).astype("float32"), labels)] * count


def predict(weights, images):
    for w, b in weights[:-1]:
        images = jax.nn.relu(images @ w + b)
    return jax.nn.log_softmax(images @ weights[-1][0] + weights[-1][1])


def loss(weights, images, labels):
    return -jnp.mean(predict(weights, images) * labels)


def accuracy(weights, images, labels):
    return jnp.mean(jnp.argmax(predict(weights, images), axis=1) == jnp.argmax(labels, axis=1))


@jax.jit
def update(weights, images, labels):
    return jax.tree.map(lambda w, dw: w - 0.01 * dw, weights, jax.grad(loss)(weights, images, labels))


def update_and_accuracy_without_jit():
    weights, training, (held_out,) = initial_weights(), batches(10), batches(1, 4096)
    with jax.profiler.trace(LOGS):
        for _ in range(3):
            for images, labels in timed(training):
                weights = jax.block_until_ready(update(weights, images, labels))
            float(accuracy(weights, *held_out))


def marked_steps():
    weights, training = initial_weights(), batches(20)
    with jax.profiler.trace(LOGS):
        for step, (images, labels) in enumerate(timed(training)):
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                weights = jax.block_until_ready(update(weights, images, labels))


def asleep_in_callbacks():
    weights, training = initial_weights(), batches(15, 128)
    with jax.profiler.trace(LOGS):
        for images, labels in timed(training):
            weights = jax.block_until_ready(update(weights, images, labels))
            with jax.profiler.TraceAnnotation("callbacks"):
                time.sleep(0.1)


def optax_with_slow_validation():
    import optax

    optimizer, weights, training, held_out = optax.adam(1e-3), initial_weights(), batches(8), batches(4, 8192)
    state, score = optimizer.init(weights), jax.jit(accuracy)

    @jax.jit
    def fit(weights, state, images, labels):
        value, gradients = jax.value_and_grad(loss)(weights, images, labels)
        updates, state = optimizer.update(gradients, state)
        return optax.apply_updates(weights, updates), state, value

    with jax.profiler.trace(LOGS):
        for _ in range(3):
            for batch in timed(training):
                weights, state, value = fit(weights, state, *batch)
                float(value)
            for batch in held_out:
                float(score(weights, *batch))


def grad_without_jit():
    weights, training = initial_weights(), batches(12)
    with jax.profiler.trace(LOGS):
        for batch in timed(training):
            gradients = jax.grad(loss)(weights, *batch)
            weights = jax.block_until_ready(jax.tree.map(lambda w, dw: w - 0.01 * dw, weights, gradients))


def accumulation_with_an_update_without_jit():
    weights, (batch,), gradient_of = initial_weights(), batches(1), jax.jit(jax.grad(loss))
    with jax.profiler.trace(LOGS):
        for _ in timed(range(8)):
            total = gradient_of(weights, *batch)
            for _ in range(2):
                total = jax.tree.map(jnp.add, total, gradient_of(weights, *batch))
            weights = jax.block_until_ready(jax.tree.map(lambda w, dw: w - 0.01 * dw, weights, total))


def inference_only():
    weights, ((images, _),), model = initial_weights(), batches(1, 2048), jax.jit(predict)
    with jax.profiler.trace(LOGS):
        for _ in timed(range(12)):
            np.asarray(model(weights, images).argmax(1))


def two_models_in_turn():
    first, second, small, large = initial_weights(), initial_weights(), batches(1, 256)[0], batches(1, 1024)[0]

    @jax.jit
    def critic(weights):
        return update(weights, *small)

    @jax.jit
    def actor(weights):
        return update(weights, *large)

    with jax.profiler.trace(LOGS):
        for _ in timed(range(12)):
            first, second = jax.block_until_ready((critic(first), actor(second)))


if __name__ == "__main__":
    main(globals())
