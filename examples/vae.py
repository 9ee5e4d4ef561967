"""A variational autoencoder in Keras, on scikit-learn's digits. One line starts it from the data."""

import keras
from keras import layers, ops
from sklearn.datasets import load_digits

import straddled


class Sampling(layers.Layer):
    """Draws a code from the posterior, and adds its KL divergence to the loss."""

    def __init__(self):
        super().__init__()
        self.seeds = keras.random.SeedGenerator()

    def call(self, mean, log_variance):
        variance = ops.exp(log_variance)
        self.add_loss(ops.mean(ops.sum(mean**2 + variance - 1 - log_variance, axis=1)) / 2)
        return mean + ops.sqrt(variance) * keras.random.normal(ops.shape(mean), seed=self.seeds)


def cross_entropy_of_an_image(images, reconstructions):
    return 64 * keras.losses.binary_crossentropy(images, reconstructions)


keras.utils.set_random_seed(0)
images = (load_digits().data / 16).astype("float32")
train, validation = images[:1400], images[1400:]

image = keras.Input((64,))
hidden = layers.Dense(128, activation="relu")(image)
code = Sampling()(layers.Dense(4, name="mean")(hidden), layers.Dense(4, name="log_variance")(hidden))
hidden = layers.Dense(128, activation="relu")(code)
model = keras.Model(image, layers.Dense(64, activation="sigmoid")(hidden))
straddled.initialize(model, data=train)  # the one line

model.compile("adam", cross_entropy_of_an_image)  # with the divergence, the loss is the negative ELBO
model.fit(train, train, batch_size=64, epochs=10, validation_data=(validation, validation), verbose=2)
