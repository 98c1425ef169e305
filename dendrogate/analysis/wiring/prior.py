"""The sparse prior: most pairs are not connected, and connections resemble each other.

The evidence on a pair is a short vector: the same-bin term, then one direction's windows, then
the other's. It is Gaussian background, plus one Gaussian effect for each direction that is
connected (a spike-and-slab prior). The share of connections, the time course of their effect and
the background, which takes in chance, chains and hidden common input, are learnt from all pairs.
"""

import numpy as np

_ROUNDS = 40
_SAMPLE = 30_000
_CASES = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
"""Whether the forward and the backward connection exist."""
_USUAL_SHARE, _PRIOR_PAIRS = 0.1, 10
_LEAST_EFFECT = 6.0
"""A connection's variance in standard errors: a weaker one would be background by another name."""


def _with_floor(covariance: np.ndarray, least: float) -> np.ndarray:
    power, directions = np.linalg.eigh(covariance)
    return directions * power.clip(least) @ directions.T


class _Mixture:
    def __init__(self, windows: int, same_bin_is_causal: bool) -> None:
        forward = np.arange(1, 1 + windows)
        self.mirror = np.concatenate([[0], forward + windows, forward])
        inside = np.concatenate([[same_bin_is_causal], np.ones(windows), np.zeros(windows)])
        # The first guess is an effect of one sign that fades with the lag.
        fading = inside * 0.6 ** np.arange(len(inside))
        self.usual = 12 * np.outer(fading, fading) / (fading @ fading) + np.diag(inside)
        self.effect, self.background = self.usual, np.eye(len(inside))
        self.share = _USUAL_SHARE

    def _mirrored(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[np.ix_(self.mirror, self.mirror)]

    def _precisions(self) -> np.ndarray:
        effects = np.tensordot(_CASES, [self.effect, self._mirrored(self.effect)], 1)
        return np.linalg.inv(self.background + effects)

    def log_joint(self, evidence: np.ndarray) -> np.ndarray:
        """Cases by pairs."""
        precisions = self._precisions()
        log_prior = np.log(np.where(_CASES, self.share, 1 - self.share)).sum(axis=1)
        level = log_prior + np.linalg.slogdet(precisions)[1] / 2
        return (
            level[:, None] - np.array([np.vecdot(evidence @ p, evidence) for p in precisions]) / 2
        )

    def learn(self, evidence: np.ndarray) -> None:
        """One round of expectation and maximisation."""
        log_joint = self.log_joint(evidence)
        belief = np.exp(log_joint - np.logaddexp.reduce(log_joint))
        effect, background = _PRIOR_PAIRS * self.usual, _PRIOR_PAIRS * np.eye(len(self.usual))
        for (forward, backward), precision, own in zip(
            _CASES, self._precisions(), belief, strict=True
        ):
            excess = precision @ (evidence.T * own @ evidence) @ precision - own.sum() * precision
            background += own.sum() * self.background + self.background @ excess @ self.background
            for exists, seen in ((forward, excess), (backward, self._mirrored(excess))):
                effect += exists * (own.sum() * self.effect + self.effect @ seen @ self.effect)
        connections = belief.sum(axis=1) @ _CASES.sum(axis=1)
        self.effect = effect / (connections + _PRIOR_PAIRS)
        self.effect *= max(1, _LEAST_EFFECT / np.linalg.eigvalsh(self.effect)[-1])
        background = (background + self._mirrored(background)) / 2
        self.background = _with_floor(background / (len(evidence) + _PRIOR_PAIRS), 1.0)
        self.share = (connections + _USUAL_SHARE) / (2 * len(evidence) + 1)


def connection_odds(z: np.ndarray, same_bin: np.ndarray, *, same_bin_is_causal: bool) -> np.ndarray:
    """The log odds of each connection, as sources by targets.

    A connection shows in the same bin only if bins are longer than its delay.
    """
    windows, neurons, _ = z.shape
    a, b = np.triu_indices(neurons, 1)
    evidence = np.vstack([same_bin[a, b], z[:, a, b], z[:, b, a]]).T.copy()
    mixture = _Mixture(windows, same_bin_is_causal)
    sample = evidence
    if len(evidence) > _SAMPLE:
        sample = evidence[np.random.default_rng(0).choice(len(evidence), _SAMPLE, replace=False)]
    for _ in range(_ROUNDS):
        mixture.learn(sample)
    none, forward, backward, both = mixture.log_joint(evidence)
    odds = np.full((neurons, neurons), -np.inf)
    odds[a, b] = np.logaddexp(forward, both) - np.logaddexp(none, backward)
    odds[b, a] = np.logaddexp(backward, both) - np.logaddexp(none, forward)
    return odds
