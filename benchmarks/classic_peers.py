"""The classic network in PyTorch and in JAX, with lexloom's starting values and schedule."""

import os

import numpy as np
from measuring import timed

from lexloom.models.language_model.defaults import WARMUP

WORDS, DIM, HIDDEN, DECAY = 250, 16, 128, 0.03


def schedule(rate, steps):
    shares = (np.arange(steps) + 0.5) / steps
    return rate * np.minimum(shares / WARMUP, 1) * (1 - shares)


def starting_values(targets):
    normal = np.random.default_rng(0).standard_normal
    layers = [
        0.1 * normal((WORDS, DIM)),
        normal((3 * DIM, HIDDEN)) / np.sqrt(3 * DIM),
        normal((HIDDEN, WORDS)) / np.sqrt(HIDDEN),
        np.zeros(HIDDEN),
        np.log(np.bincount(targets, minlength=WORDS) / len(targets) + 1e-9),
    ]
    return [layer.astype(np.float32) for layer in layers]


def train_torch(inputs, targets, batch, rate, epochs, threads=None):
    import torch
    from torch.nn.functional import cross_entropy, embedding

    torch.set_num_threads(threads or len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)
    layers = [torch.tensor(layer, requires_grad=True) for layer in starting_values(targets)]
    table, hidden, output, hidden_bias, output_bias = layers
    groups = [{"params": layers[:3]}, {"params": layers[3:], "weight_decay": 0}]
    stepper = torch.optim.AdamW(groups, rate, weight_decay=DECAY, fused=True)

    def loss(x, y):
        x = torch.addmm(hidden_bias, embedding(x, table).flatten(1), hidden).relu_()
        return cross_entropy(torch.addmm(output_bias, x, output), y)

    inputs, targets = torch.tensor(inputs).long(), torch.tensor(targets).long()
    rates = iter(schedule(rate, epochs * -(-len(inputs) // batch)).tolist())
    for _ in range(epochs):
        order = torch.randperm(len(inputs))
        for x, y in zip(inputs[order].split(batch), targets[order].split(batch), strict=True):
            step_rate = next(rates)
            for group in stepper.param_groups:
                group["lr"] = step_rate
            stepper.zero_grad()
            loss(x, y).backward()
            stepper.step()
    torch.set_flush_denormal(False)


def jax_seconds(train, batch, rate, epochs):
    import jax
    import jax.numpy as jnp

    def loss(layers, x, y):
        table, hidden, output, hidden_bias, output_bias = layers
        x = jax.nn.relu(table[x].reshape(len(x), -1) @ hidden + hidden_bias)
        logits = x @ output + output_bias
        return (
            jax.nn.logsumexp(logits, 1) - jnp.take_along_axis(logits, y[:, None], 1)[:, 0]
        ).mean()

    def step(state, part):
        (layers, means, squares, number), (x, y, step_rate) = state, part
        slopes, number = jax.grad(loss)(layers, x, y), number + 1
        means = [0.9 * mean + 0.1 * slope for mean, slope in zip(means, slopes, strict=True)]
        squares = [
            0.999 * old + 0.001 * slope**2 for old, slope in zip(squares, slopes, strict=True)
        ]
        layers = [
            layer * (1 - step_rate * DECAY * (layer.ndim > 1))
            - step_rate * mean / (1 - 0.9**number) / (jnp.sqrt(square / (1 - 0.999**number)) + 1e-8)
            for layer, mean, square in zip(layers, means, squares, strict=True)
        ]
        return (layers, means, squares, number), None

    epoch = jax.jit(lambda state, parts: jax.lax.scan(step, state, parts)[0])
    (inputs, targets), steps = train, len(train[0]) // batch

    def run(epochs):
        layers = list(map(jnp.asarray, starting_values(targets)))
        zeros = list(map(jnp.zeros_like, layers))
        state, random = (layers, zeros, zeros, jnp.float32(0)), np.random.default_rng(0)
        for rates in schedule(rate, epochs * steps).astype(np.float32).reshape(epochs, steps):
            order = random.permutation(len(inputs))[: steps * batch].reshape(steps, batch)
            state = epoch(state, (inputs[order], targets[order], rates))
        return jax.block_until_ready(state[0])

    run(1)
    return timed(run, epochs)[1]
