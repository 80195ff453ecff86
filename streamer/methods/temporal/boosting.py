"""Online AdaBoost of label-noise robust logistic regressions, honouring instance weights.

The boosting is Oza and Russell's (2001), with a weight in place of each Poisson draw; river's
AdaBoost leaves instance weights out of its error counts. The likelihood is Bootkrajang and
Kaban's (2012), which is equations 2 and 3 in Jung and Lease (2015).
"""

from math import fsum, log
from typing import Any

from river import linear_model, optim

from streamer.methods.temporal.habits import Features

MEMBERS = 5
SHRINKAGE = 0.3  # the paper's learning rate
STEP = 0.1
KEPT, FLIPPED = 19.0, 1.0  # prior counts: one label in twenty is taken to be flipped


class NoisyLog(optim.losses.Log):
    """The loss -log S, where S = sum over j of p(observed | true = j) p(true = j | x)."""

    def __init__(self) -> None:
        super().__init__()
        self.counts = [[KEPT, FLIPPED], [FLIPPED, KEPT]]  # (true, observed)

    def posterior(self, observed: bool, right: float) -> float:
        """Return p(true = 1 | observed), where the regression says `right`."""
        if_wrong, if_right = (row[observed] / fsum(row) for row in self.counts)
        return right * if_right / (right * if_right + (1 - right) * if_wrong)

    def count(self, observed: bool, right: float, weight: float) -> None:
        """Take one step of online EM for the chances of a flip."""
        posterior = self.posterior(observed, right)
        self.counts[0][observed] += weight * (1 - posterior)
        self.counts[1][observed] += weight * posterior

    def gradient(self, y_true: Any, y_pred: Any) -> Any:
        right = self.mean_func(y_pred)
        return right - self.posterior(y_true, right)


class Member:
    """One weak learner, with the weight of the examples that it has got right and wrong."""

    def __init__(self) -> None:
        self.loss = NoisyLog()
        self.model = linear_model.LogisticRegression(optim.SGD(STEP), self.loss, intercept_lr=0.0)
        self.hits = self.misses = 1.0

    @property
    def vote_weight(self) -> float:
        """Its weight in the vote. One that is no better than chance has almost none."""
        return max(log(self.hits / self.misses), 0.01)

    def chance(self, features: Features) -> float:
        """Return its own chance of a right label."""
        return float(self.model.predict_proba_one(features)[True])

    def learn(self, features: Features, right: bool, weight: float) -> float:
        """Learn one example, and return its weight for the next member."""
        self.loss.count(right, self.chance(features), weight)
        self.model.learn_one(features, right, weight)
        if (self.chance(features) > 0.5) == right:
            self.hits += weight
            alike = self.hits
        else:
            self.misses += weight
            alike = self.misses
        return float(weight * ((self.hits + self.misses) / (2 * alike)) ** SHRINKAGE)


class BoostedRegression:
    """Each member attends most to the examples that those before it got wrong."""

    def __init__(self) -> None:
        self.members = [Member() for _ in range(MEMBERS)]

    def learn(self, features: Features, right: bool, weight: float = 1.0) -> None:
        """Learn one example. A weight of zero changes nothing."""
        for member in self.members:
            weight = member.learn(features, right, weight)

    def predict(self, features: Features) -> float:
        """Return the chance of a right label."""
        votes = fsum(member.vote_weight * member.chance(features) for member in self.members)
        return votes / fsum(member.vote_weight for member in self.members)
