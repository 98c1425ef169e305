"""The textbook Kalman filter and smoother, cubic in compartments, to check the fast ones by.

It works in millivolts with whole matrices, and shares only the conductances with them.
"""

from collections.abc import Iterator

import numpy as np

from dendrogate.analysis.cable.model import Cable
from dendrogate.analysis.cable.scans import Scan

Belief = tuple[np.ndarray, np.ndarray]
"""A mean, measured from rest, and its covariance."""


class DenseFilter:
    def __init__(self, cable: Cable) -> None:
        from scipy.linalg import solve_discrete_lyapunov

        conductance = np.diag(cable.leak_ns)
        for child, axial in enumerate(cable.axial_ns[1:], 1):
            pair = [child, cable.tree.parent[child]]
            conductance[np.ix_(pair, pair)] += axial * np.array([[1, -1], [-1, 1]])
        capacitance, area = cable.capacitance_pf, cable.tree.area_um2
        mv_per_pa = np.linalg.inv(np.diag(capacitance / cable.step_ms) + conductance)
        self.transition = mv_per_pa * (capacitance / cable.step_ms)
        noise = mv_per_pa * area @ mv_per_pa.T
        resting = solve_discrete_lyapunov(self.transition, noise)
        scale = cable.fluctuation_mv**2 / np.average(np.diag(resting), weights=area)
        self.noise, self.resting = scale * noise, scale * resting

    def _predict(self, mean: np.ndarray, covariance: np.ndarray) -> Belief:
        return self.transition @ mean, self.transition @ covariance @ self.transition.T + self.noise

    def filter(self, scan: Scan, rest_mv: float) -> Iterator[Belief]:
        mean, covariance = np.zeros(len(self.resting)), self.resting
        for t, readings in enumerate(scan.v_mv):
            if scan.mixing is None:
                rows = np.equal.outer(np.asarray(scan.sites)[t], np.arange(len(mean)))
            else:
                rows = scan.mixing[t]
            seen = ~np.isnan(readings)
            rows = rows[seen].astype(float)
            cross = covariance @ rows.T
            gain = cross @ np.linalg.inv(rows @ cross + scan.noise_mv**2 * np.eye(len(rows)))
            mean = mean + gain @ (readings[seen] - rows @ (mean + rest_mv))
            covariance = covariance - gain @ cross.T
            yield mean, covariance
            mean, covariance = self._predict(mean, covariance)

    def smooth(self, scan: Scan, rest_mv: float) -> list[Belief]:
        """Rauch, Tung and Striebel's backward pass."""
        beliefs = list(self.filter(scan, rest_mv))
        for t in range(len(beliefs) - 2, -1, -1):
            (mean, covariance), (next_mean, next_covariance) = beliefs[t : t + 2]
            guess, doubt = self._predict(mean, covariance)
            back = np.linalg.solve(doubt, self.transition @ covariance).T
            beliefs[t] = (
                mean + back @ (next_mean - guess),
                covariance + back @ (next_covariance - doubt) @ back.T,
            )
        return beliefs
