"""Loops of TensorFlow and Keras. Each is profiled from its first call, with no warm-up."""

import time

import keras
import numpy as np
import tensorflow as tf
from recording import LOGS, main, step_ms, timed

WIDTH = 784


class BatchClock(keras.callbacks.Callback):
    def on_train_batch_begin(self, batch, logs=None):
        self.began = time.perf_counter()

    def on_train_batch_end(self, batch, logs=None):
        step_ms.append((time.perf_counter() - self.began) * 1e3)


def examples(count: int):
    return np.random.rand(count, WIDTH).astype("float32"), np.random.randint(10, size=count)


def batches(count: int, size: int = 512):
    return tf.data.Dataset.from_tensor_slices(examples(count * size)).batch(size)


def classifier():
    layers = keras.layers
    return keras.Sequential(
        [keras.Input((WIDTH,)), layers.Dense(2048, activation="relu"), layers.Dropout(0.2), layers.Dense(10)]
    )


def cross_entropy():
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def fit(*data, compile_options=None, **options):
    model = classifier()
    model.compile("adam", cross_entropy(), metrics=["accuracy"], **(compile_options or {}))
    tf.profiler.experimental.start(LOGS)
    model.fit(*data, epochs=2, callbacks=[BatchClock()], verbose=0, **options)
    tf.profiler.experimental.stop()


def keras_first_fit():
    fit(*examples(512 * 15), batch_size=512, validation_data=examples(512 * 4))


def keras_validation_slower_than_training():
    fit(batches(11), validation_data=batches(3, 4096), shuffle=False)


def keras_with_xla():
    fit(batches(11), validation_data=batches(14), shuffle=False, compile_options={"jit_compile": True})


def tape_steps(model):
    """The two functions of the quickstart for experts."""
    optimizer, loss_of, mean_loss = keras.optimizers.Adam(), cross_entropy(), keras.metrics.Mean()

    def learn(images, labels):
        with tf.GradientTape() as tape:
            loss = loss_of(labels, model(images, training=True))
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
        mean_loss(loss)

    def check(images, labels):
        mean_loss(loss_of(labels, model(images, training=False)))

    return learn, check


def train_and_validate(learn, check, training, held_out):
    with tf.profiler.experimental.Profile(LOGS):
        for _ in range(2):
            for images, labels in timed(training):
                learn(images, labels)
            for images, labels in held_out:
                check(images, labels)


def tape_in_a_function():
    train_and_validate(*map(tf.function, tape_steps(classifier())), batches(10), batches(25))


def marked_steps():
    learn, data = tf.function(tape_steps(classifier())[0]), iter(batches(20))
    with tf.profiler.experimental.Profile(LOGS):
        for step in timed(range(20)):
            with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
                learn(*next(data))


def eager_tape():
    train_and_validate(*tape_steps(classifier()), batches(8), batches(12))


def eager_regression_without_a_loader():
    x, y, w = tf.random.normal((2048, WIDTH)), tf.random.normal((2048, 256)), tf.Variable(tf.zeros((WIDTH, 256)))
    b = tf.Variable(tf.zeros(256))
    with tf.profiler.experimental.Profile(LOGS):
        for _ in timed(range(15)):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(x @ w + b - y))
            dw, db = tape.gradient(loss, [w, b])
            w.assign_sub(0.01 * dw)
            b.assign_sub(0.01 * db)


def line_through_points():
    x, w, b = tf.linspace(-2.0, 2.0, 3_000_000), tf.Variable(5.0), tf.Variable(0.0)
    y = 3 * x + 2
    with tf.profiler.experimental.Profile(LOGS):
        for _ in timed(range(15)):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(y - (w * x + b)))
            dw, db = tape.gradient(loss, [w, b])
            w.assign_sub(0.1 * dw)
            b.assign_sub(0.1 * db)


def accumulation_in_two_functions():
    model, optimizer, loss_of = classifier(), keras.optimizers.SGD(), cross_entropy()
    sums = [tf.Variable(tf.zeros(weights.shape)) for weights in model.trainable_variables]

    @tf.function
    def part(images, labels):
        with tf.GradientTape() as tape:
            loss = loss_of(labels, model(images, training=True))
        for total, gradient in zip(sums, tape.gradient(loss, model.trainable_variables), strict=True):
            total.assign_add(gradient)

    @tf.function
    def finish():
        optimizer.apply(sums, model.trainable_variables)
        for total in sums:
            total.assign(tf.zeros_like(total))

    data = iter(batches(30, 256))
    with tf.profiler.experimental.Profile(LOGS):
        for _ in timed(range(10)):
            for _ in range(3):
                part(*next(data))
            finish()


def two_models_through_one_function():
    first, second = (tf.function(tape_steps(classifier())[0]) for _ in range(2))
    batch = next(iter(batches(1)))
    with tf.profiler.experimental.Profile(LOGS):
        for _ in timed(range(10)):
            first(*batch)
            second(*batch)


def keras_steps_per_execution():
    fit(batches(24, 256), validation_data=batches(8, 256), shuffle=False, compile_options={"steps_per_execution": 4})


def keras_evaluate():
    class TestClock(keras.callbacks.Callback):
        on_test_batch_begin, on_test_batch_end = BatchClock.on_train_batch_begin, BatchClock.on_train_batch_end

    model, held_out = classifier(), batches(15, 4096)
    model.compile("adam", cross_entropy(), metrics=["accuracy"])
    with tf.profiler.experimental.Profile(LOGS):
        model.evaluate(held_out, callbacks=[TestClock()], verbose=0)


if __name__ == "__main__":
    main(globals())
