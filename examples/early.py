import numpy as np

from selective_replay import RankedStrategy


class Early(RankedStrategy):
    """Like `distribution`, but the older a transition is, the likelier it is to stay."""

    def rank(self, rows: dict[str, np.ndarray]) -> np.ndarray:
        return -self.rng.exponential((rows["id"] + 1.0) ** 0.25)
