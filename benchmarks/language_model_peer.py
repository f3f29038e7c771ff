"""lexloom's network and schedule in PyTorch, with ReLU and a sampled softmax.

That softmax is one product for a batch, which suits PyTorch better than one for each word class.
"""

import numpy as np
import torch
from classic_peers import schedule
from measuring import timed
from torch.nn import functional

from lexloom.models.language_model import layers

SAMPLES = 512


def sampler(counts, batch):
    """Words in every sample, the others' summed probabilities, and the log of being scored."""
    weights, drawn = (counts + 1.0) ** 0.75, np.zeros(len(counts))
    for _ in range(20):  # Probabilities stop at 1, and what they cannot take goes to the others.
        free = drawn < 1
        drawn[free] = weights[free] * (SAMPLES - (~free).sum()) / weights[free].sum()
        drawn = np.minimum(drawn, 1)
    certain, absent = np.argmax(drawn < 1), (1 - drawn) * (1 - counts / counts.sum()) ** batch
    return np.arange(certain), drawn[certain:].cumsum(), np.log1p(-absent).astype(np.float32)


def contexts_and_targets(lines, words, span):
    """Each word's context, nearest first. Before the start of its line, a context is padding."""
    ids, padding = {word: number for number, word in enumerate(words)}, len(words)
    contexts, targets = [], []
    for line in lines:
        row = [ids["</s>"], *(ids[word] for word in line.split()), ids["</s>"]]
        padded = np.array([padding] * (span - 1) + row[:-1])
        contexts.append(np.lib.stride_tricks.sliding_window_view(padded, span)[:, ::-1])
        targets += row[1:]
    return torch.tensor(np.concatenate(contexts)), torch.tensor(targets)


def validation_perplexity(train_lines, valid_lines, words, options):
    """Train with the options that a lexloom model recorded. Return the perplexity and seconds."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    pools = torch.tensor(layers.pools(options["context"], options["memory"]))
    contexts, targets = contexts_and_targets(train_lines, words, pools.shape[1])
    counts, batch = np.bincount(targets, minlength=len(words)), options["batch_size"]
    design = layers.Architecture.of(options | {"word_classes": 1})
    start = layers.initial_layers(design, counts, 0 * counts, None, options["seed"])
    start["table"] = np.pad(start["table"], ((0, 1), (0, 0)))
    weights = {name: torch.tensor(values, requires_grad=True) for name, values in start.items()}
    table, bias = weights["table"], weights["output_bias"]
    certain, cumulative, log_probability = map(torch.tensor, sampler(counts, batch))

    def queries(context, rows, dropout):
        """`context` indexes `rows`, whose last is padding. Pools read only a line's real words."""
        real = context < len(rows) - 1
        ids, lengths = context[real], real.sum(1)
        parts = [
            functional.embedding(context[:, : options["context"]], rows, len(rows) - 1).flatten(1)
        ]
        for pool in pools:
            shares, offsets = pool.expand_as(context)[real], lengths.cumsum(0) - lengths
            parts.append(
                functional.embedding_bag(ids, rows, offsets, mode="sum", per_sample_weights=shares)
            )
        x = functional.dropout(torch.cat(parts, 1), dropout)
        hidden = torch.addmm(weights["hidden_bias"], x, weights["hidden_weights"]).relu_()
        return functional.dropout(hidden, dropout) @ weights["projection"]

    def train():
        groups = [
            {"params": [values for values in weights.values() if values.ndim == rank]}
            | {"weight_decay": options["weight_decay"] * (rank - 1)}
            for rank in (1, 2)
        ]
        optimizer = torch.optim.AdamW(groups, fused=True)
        steps = options["epochs"] * -(-len(targets) // batch)
        rates = iter(schedule(options["learning_rate"], steps).tolist())
        for _ in range(options["epochs"]):
            for chosen in torch.randperm(len(targets)).split(batch):
                marks = torch.arange(int(cumulative[-1])) + torch.rand(1)
                sample = torch.searchsorted(cumulative, marks.double()) + len(certain)
                scored, columns = torch.cat([targets[chosen], certain, sample]).unique(
                    return_inverse=True
                )
                query = queries(contexts[chosen], table, options["dropout"])
                output = functional.embedding(scored, table)
                logits = torch.addmm(bias[scored] - log_probability[scored], query, output.T)
                optimizer.zero_grad()
                functional.cross_entropy(logits, columns[: len(chosen)], reduction="sum").backward()
                rate = next(rates)
                for group in optimizer.param_groups:
                    group["lr"] = rate
                optimizer.step()

    _, seconds = timed(train)
    contexts, targets = contexts_and_targets(valid_lines, words, pools.shape[1])
    with torch.no_grad():
        loss = sum(
            functional.cross_entropy(
                queries(x, table, 0.0) @ table[:-1].T + bias, y, reduction="sum"
            )
            for x, y in zip(contexts.split(1024), targets.split(1024), strict=True)
        )
    return float(torch.exp(loss / len(targets))), seconds
