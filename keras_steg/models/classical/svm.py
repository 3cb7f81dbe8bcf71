"""An RBF SVM for each method, on that method's statistics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC


@dataclass(frozen=True)
class Features:
    compute: Callable[[np.ndarray], sparse.csr_array]
    components: int | None = None  # principal ones to keep


class SvmBaseline:
    """With several methods, a window is stego if any of their SVMs says so."""

    def __init__(self, features: Mapping[str, Features]) -> None:
        self.features = features
        self.arrays: dict[str, np.ndarray] = {}

    def fit(self, method: str, batches: list[np.ndarray], labels: np.ndarray, seed: int) -> None:
        """`batches` are windows, of one length within each."""
        features = self.features[method]
        rows = sparse.vstack([features.compute(windows) for windows in batches], "csr")
        projection = (
            np.eye(rows.shape[1], dtype=np.float32)
            if features.components is None
            else (
                TruncatedSVD(min(features.components, len(labels) - 1), n_iter=3, random_state=seed)
                .fit(rows)
                .components_.T
            )
        )
        projected = rows @ projection
        projection /= projected.std(0) + 0.1 * projected.std(0).mean()
        projected = rows @ projection
        gamma = 1 / projected.var(0).sum()
        svm = SVC(gamma=gamma, cache_size=1000).fit(projected, labels)
        fitted = {"projection": projection, "gamma": gamma, "vectors": svm.support_vectors_}
        fitted |= {"weights": svm.dual_coef_[0], "offset": svm.intercept_[0]}
        self.arrays |= {f"{method}_{name}": np.asarray(values, np.float32) for name, values in fitted.items()}

    def predict(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        """Margins, which are above 0 for stego."""
        margins = {}
        for method, features in self.features.items():
            projection, gamma, vectors, weights, offset = (
                self.arrays[f"{method}_{name}"] for name in ("projection", "gamma", "vectors", "weights", "offset")
            )
            margins[method] = (
                rbf_kernel(features.compute(windows) @ projection, vectors, float(gamma)) @ weights + offset
            )
        return {**margins, "stego": np.max(list(margins.values()), 0)}
