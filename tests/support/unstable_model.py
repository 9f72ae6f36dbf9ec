"""A model for tests of timeouts and of divergence, where the built-in ones saturate."""

import math
import time

from harness import HierBiLSTM


class Unstable(HierBiLSTM):
    def scores(self, batch, task):
        if self.settings.epochs > 1000:
            time.sleep(0.5)  # an endless job that leaves its core to other tests
        return super().scores(batch, task) * (math.inf if self.settings.learning_rate > 1 else 1)
