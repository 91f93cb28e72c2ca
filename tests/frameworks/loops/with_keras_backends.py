"""Keras's first `fit` on its other backends."""

import os
import time

import numpy as np
from recording import LOGS, main, step_ms


def fit_on(backend: str, profiler) -> None:
    os.environ["KERAS_BACKEND"] = backend
    import keras

    class BatchClock(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            self.began = time.perf_counter()

        def on_train_batch_end(self, batch, logs=None):
            float(logs["loss"])
            step_ms.append((time.perf_counter() - self.began) * 1e3)

    model = keras.Sequential([keras.Input((784,)), keras.layers.Dense(2048, "relu"), keras.layers.Dense(10, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    images, labels = np.random.rand(15 * 1024, 784).astype("float32"), np.random.randint(10, size=15 * 1024)
    with profiler:
        model.fit(images, labels, 1024, epochs=2, validation_split=1 / 3, callbacks=[BatchClock()], verbose=0)


def on_jax():
    import jax

    fit_on("jax", jax.profiler.trace(LOGS))


def on_pytorch():
    from with_pytorch import profiled

    fit_on("torch", profiled())


if __name__ == "__main__":
    main(globals())
