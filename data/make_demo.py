#!/usr/bin/env python3
"""Record the bundled demo again: two training steps of a tiny attention model, dumped by TensorFlow 2.

Token 1 is padding, all zero, and the norm has no epsilon. So the first step divides 0 by 0 at norm/unit,
and the second runs on the weights that this poisoned. The -inf of the causal mask does no harm.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.debug.wrappers.dumping_wrapper import DumpingDebugWrapperSession

LENGTH, WIDTH = 6, 4
PADDING_ROW = 1
STEPS = 2
# Graphs record where they were dumped, so this stays relative. TensorFlow needs the leading "./".
SESSION_ROOT = "./demo"


def attend(tokens: tf.Tensor) -> tf.Tensor:
    with tf.name_scope("attention"):
        mask = tf.constant(np.triu(np.full((LENGTH, LENGTH), -np.inf, np.float32), 1), name="mask")
        scores = tf.matmul(tokens, tokens, transpose_b=True, name="scores")
        weights = tf.nn.softmax(tf.add(scores, mask, name="masked"), name="weights")
        return tf.multiply(tf.matmul(weights, tokens, name="mixed"), tokens, name="gated")


def dense(value: tf.Tensor, scope: str, random: np.random.Generator) -> tf.Tensor:
    with tf.name_scope(scope):
        start = random.normal(0, 0.5, (WIDTH, WIDTH)).astype(np.float32)
        kernel = tf.Variable(start, name="kernel", use_resource=False)
        return tf.tanh(tf.matmul(value, kernel, name="product"), name="output")


def normalize(value: tf.Tensor) -> tf.Tensor:
    with tf.name_scope("norm"):
        total = tf.reduce_sum(tf.square(value, name="square"), axis=1, keepdims=True, name="total")
        return tf.realdiv(value, tf.sqrt(total, name="size"), name="unit")


def literal_session() -> tf.Session:
    """Keeps the graph as it is written and runs one op at a time, so the dump reads like this file."""
    config = tf.ConfigProto(inter_op_parallelism_threads=1, use_per_session_threads=True)
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return tf.Session(config=config)


def main() -> None:
    os.chdir(Path(__file__).parent)
    shutil.rmtree(SESSION_ROOT, ignore_errors=True)
    tf.disable_eager_execution()
    random = np.random.default_rng(7)

    tokens = tf.placeholder(tf.float32, (LENGTH, WIDTH), name="tokens")
    hidden = normalize(dense(attend(tokens), "dense", random))
    error = tf.square(dense(hidden, "head", random), name="error")
    loss = tf.reduce_mean(error, tf.constant([0, 1], name="all_axes"), name="loss")
    with tf.control_dependencies([loss]):  # the whole forward pass comes first in the list
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, name="train")

    session = literal_session()
    session.run(tf.global_variables_initializer())
    dumping = DumpingDebugWrapperSession(session, SESSION_ROOT)
    for _ in range(STEPS):
        batch = random.normal(0, 1, (LENGTH, WIDTH))
        batch[PADDING_ROW] = 0
        print("loss", dumping.run([loss, train], {tokens: batch})[0])


if __name__ == "__main__":
    main()
