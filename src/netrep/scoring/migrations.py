"""Brings models of earlier formats up to today's, as they are loaded.

Exports of format 1, and records of format 2, held categories as text and not as digests. They
also grouped the layers of netrep's networks in another way, though in the same order.
"""

from typing import Any

from netrep.io.digests import are_words, digests

CATEGORIES = {
    "netrep.representations.handcrafted.Handcrafted": "categories_",
    "netrep.representations.addresses.Addresses": "known_",
}


def upgraded_profile(profile: dict[str, Any]) -> dict[str, Any]:
    """Only the normal flows were described, so their range stands in for that of all flows."""
    spans = {name: (0, max(map(abs, ends))) for name, ends in profile["ranges"].items()}
    return profile | {
        "values": {name: digests(name, texts) for name, texts in profile["values"].items()},
        "quotable": [name for name, texts in profile["values"].items() if are_words(texts)],
        "columns": {name: {"span": span} for name, span in spans.items()},
    }


def upgrade_estimator(estimator: Any, kinds: list[str]) -> None:
    """`kinds` are the full names of its class and of that one's bases."""
    for attribute in filter(None, map(CATEGORIES.get, kinds)):
        known = getattr(estimator, attribute)
        setattr(estimator, attribute, {name: digests(name, texts) for name, texts in known.items()})
    is_network = "netrep.training.estimator.NetworkEstimator" in kinds
    if is_network and estimator.network.startswith("netrep.networks."):
        names = estimator._build().state_dict()
        estimator.weights_ = dict(zip(names, estimator.weights_.values(), strict=True))
