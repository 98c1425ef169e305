"""The sparse prior: most pairs are not connected, and connections resemble each other.

The evidence on a pair is a short vector: the same-bin term, then one direction's windows, then
the other's. It is Gaussian background, plus a Gaussian effect for each direction that excites or
inhibits (a spike-and-slab prior). The shares of the two kinds, the time courses of their effects
and the background (chance, chains and hidden common input) are learnt from all the pairs.
"""

import itertools
from dataclasses import dataclass

import numpy as np

_ROUNDS = 40
_SAMPLE = 20_000
_CASES = list(itertools.product(range(3), repeat=2))
"""What the forward and the backward connection are: absent, excitatory or inhibitory."""
_USUAL_SHARES = np.array([0.9, 0.07, 0.03])
_EARLY_SHARE, _RARER_KIND = 0.01, 0.15
"""Keep a kind in play: while its time course is still being learnt, and beside the other kind."""
_PRIOR_PAIRS = 5
_LEAST_EFFECT = 2.5
"""In standard errors: a weaker kind of connection would be background by another name."""


@dataclass
class _Gaussian:
    mean: np.ndarray
    covariance: np.ndarray

    def __add__(self, other: "_Gaussian") -> "_Gaussian":
        return _Gaussian(self.mean + other.mean, self.covariance + other.covariance)

    def mirrored(self) -> "_Gaussian":
        """With the two directions swapped."""
        windows = np.arange(1, len(self.mean))
        order = np.append(0, np.roll(windows, len(windows) // 2))
        return _Gaussian(self.mean[order], self.covariance[np.ix_(order, order)])

    def log_density(self, points: np.ndarray) -> np.ndarray:
        precision, offset = np.linalg.inv(self.covariance), points - self.mean
        return (np.linalg.slogdet(precision)[1] - np.vecdot(offset @ precision, offset)) / 2

    def pull(self, points: np.ndarray, weights: np.ndarray) -> "_Gaussian":
        """How the weighted log density changes with the mean and (twice) with the covariance."""
        precision, offset = np.linalg.inv(self.covariance), points - self.mean
        scatter = precision @ (offset.T * weights @ offset) @ precision
        return _Gaussian(precision @ (weights @ offset), scatter - weights.sum() * precision)

    def improved(self, pull: "_Gaussian", pairs: float, usual: "_Gaussian") -> "_Gaussian":
        """The update of one term of a sum, of which only the total is seen, under a weak prior."""
        own, lead, total = self.covariance, usual.mean - self.mean, pairs + _PRIOR_PAIRS
        shift = (own @ pull.mean + _PRIOR_PAIRS * lead) / total
        scatter = pairs * own + own @ pull.covariance @ own
        scatter += _PRIOR_PAIRS * (usual.covariance + np.outer(lead, lead))
        return _Gaussian(self.mean + shift, scatter / total - np.outer(shift, shift))


class _Mixture:
    def __init__(self, evidence: np.ndarray, same_bin_is_causal: bool) -> None:
        windows = evidence.shape[1] // 2
        inside = np.concatenate([[same_bin_is_causal], np.ones(windows), np.zeros(windows)])
        # The first guess puts the effect where the evidence varies more than chance would have it.
        shape = inside * np.sqrt((evidence.var(axis=0) - 1).clip(0) + 0.005)
        shape /= np.linalg.norm(shape)
        spread = 4 * np.outer(shape, shape) + np.diag(inside)
        self.absent = _Gaussian(0 * inside, 0 * spread)
        self.chance = self.background = _Gaussian(0 * inside, np.eye(len(inside)))
        self.usual = [_Gaussian(sign * 4 * shape, spread) for sign in (1, -1)]
        self.effects, self.shares = [self.absent, *self.usual], _USUAL_SHARES

    def _case(self, forward: int, backward: int) -> _Gaussian:
        return self.background + self.effects[forward] + self.effects[backward].mirrored()

    def log_joint(self, evidence: np.ndarray) -> np.ndarray:
        """Forward kinds by backward kinds by pairs."""
        densities = np.reshape([self._case(*c).log_density(evidence) for c in _CASES], (3, 3, -1))
        return densities + np.log(np.outer(self.shares, self.shares))[..., None]

    def learn(self, evidence: np.ndarray, least_share: float) -> None:
        """One round of expectation and maximisation."""
        log_joint = self.log_joint(evidence)
        belief = np.exp((log_joint - log_joint.max(axis=(0, 1))).clip(-60))
        belief /= belief.sum(axis=(0, 1))
        pulls = [self.absent] * 3
        for forward, backward in _CASES:
            pull = self._case(forward, backward).pull(evidence, belief[forward, backward])
            pulls[forward] += pull
            pulls[backward] += pull.mirrored()
        counts = belief.sum(axis=(1, 2)) + belief.sum(axis=(0, 2))
        shares = (counts + _USUAL_SHARES) / (counts.sum() + 1)
        self.shares = shares.clip(max(least_share, _RARER_KIND * shares[1:].max()))
        for kind, usual in enumerate(self.usual, 1):
            self.effects[kind] = effect = self.effects[kind].improved(
                pulls[kind], counts[kind], usual
            )
            effect.mean *= max(1, _LEAST_EFFECT / float(np.linalg.norm(effect.mean)))
        found = self.background.improved(sum(pulls, self.absent), counts.sum(), self.chance)
        power, directions = np.linalg.eigh(found.covariance)
        self.background = _Gaussian(found.mean, directions * power.clip(1) @ directions.T)


def connection_odds(z: np.ndarray, same_bin: np.ndarray, *, same_bin_is_causal: bool) -> np.ndarray:
    """The log odds of each connection, as sources by targets.

    A connection shows in the same bin only if bins are longer than its delay.
    """
    neurons = len(same_bin)
    a, b = np.triu_indices(neurons, 1)
    evidence = np.vstack([same_bin[a, b], z[:, a, b], z[:, b, a]]).T.copy()
    mixture = _Mixture(evidence, same_bin_is_causal)
    sample = evidence
    if len(evidence) > _SAMPLE:
        sample = evidence[np.random.default_rng(0).choice(len(evidence), _SAMPLE, replace=False)]
    for done in range(_ROUNDS):
        mixture.learn(sample, _EARLY_SHARE if done < _ROUNDS / 2 else 0.0)
    log_joint, odds = mixture.log_joint(evidence), np.full((neurons, neurons), -np.inf)
    for ends, other_direction in (((a, b), 1), ((b, a), 0)):
        absent, excites, inhibits = np.logaddexp.reduce(log_joint, axis=other_direction)
        odds[ends] = np.logaddexp(excites, inhibits) - absent
    return odds
