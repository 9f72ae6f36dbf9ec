"""One step of each meta-learner. An episode is a pair of a support and a query `PlainBatch`."""

import copy

import torch
from torch.func import functional_call


def compute_adapted_loss(network, support, query, meta_settings):
    """Return the `query` loss after the inner steps on `support`, with their full graph."""
    weights = dict(network.named_parameters())
    for _ in range(meta_settings.inner_steps):
        loss = functional_call(network, weights, support)
        gradients = torch.autograd.grad(loss, list(weights.values()), create_graph=True)
        weights = {
            name: weight - meta_settings.inner_rate * gradient
            for (name, weight), gradient in zip(weights.items(), gradients, strict=True)
        }
    return functional_call(network, weights, query)


def build_maml_step(network, meta_settings):
    optimizer = torch.optim.Adam(network.parameters(), meta_settings.meta_rate, fused=True)

    def run_step(episodes):
        optimizer.zero_grad()
        for support, query in episodes:
            compute_adapted_loss(network, support, query, meta_settings).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()

    return run_step


def build_reptile_step(network, meta_settings):
    def compute_adapted_weights(support):
        clone = copy.deepcopy(network)
        optimizer = torch.optim.Adam(clone.parameters(), meta_settings.inner_rate, fused=True)
        for _ in range(meta_settings.inner_steps):
            optimizer.zero_grad()
            clone(support).backward()
            optimizer.step()
        return clone.parameters()

    def run_step(episodes):
        adapted_weights = [compute_adapted_weights(support) for support, _ in episodes]
        with torch.no_grad():
            for weight, *adapted in zip(network.parameters(), *adapted_weights, strict=True):
                weight.lerp_(sum(adapted) / len(adapted), meta_settings.reptile_step)

    return run_step


STEP_BUILDERS = {"maml": build_maml_step, "reptile": build_reptile_step}
