"""When a worker's next task should be gold."""

from hashlib import blake2b
from math import log

from streamer.core.api.policy import Policy
from streamer.core.timeline.plain import Plain

NEW_DOUBT = 0.2  # the chance that a newcomer is bad
TURN_CHANCE = 0.0004  # that a good worker turns bad, at each label
BAD_ODDS = 9.0  # how many times lower a bad worker's odds of being right are taken to be
MAX_DOUBT = 0.999
ROUTINE = 0.004  # the claim on gold of a worker who is in no doubt
FORECAST_CLAIM = 0.2
PEERS_DISCOUNT = 0.25
PATIENCE = 60  # gold results that leave a worker in doubt, after which the claim is halved
MAX_HAZARD = log(2)  # even a doubted worker's next task is gold only half of the time
CLAIM_MEMORY = 10_000  # labels
RESERVE_SHARE = 0.2  # of the gold earned in that many labels, kept for a burst of doubt
MAX_RESERVE = 100.0


class GoldAccount(Plain):
    """A project's gold budget. Each label earns a share of a gold task, and asking costs one.

    Gold is paid for when it is asked for, so a router that never serves it runs up no debt, and
    gold that a router serves unasked is paid for too.
    """

    schedule: str = "off"
    budget: float = 0.0
    initial: int = 0
    salt: str = ""
    floor: float | None = None
    credit: float = 0.0
    claims: int = 0
    mean_claim: float = 0.0

    def configure(self, policy: Policy) -> None:
        """Follow this policy from now on."""
        gold = policy.gold
        self.schedule, self.budget, self.initial = gold.schedule, gold.budget, gold.initial
        self.salt, self.floor = gold.salt, policy.bans.accuracy_floor

    @property
    def first_due(self) -> bool:
        """Whether a worker's very first task should be gold."""
        return self.schedule == "initial"

    def hazard(self, claim: float) -> float:
        """Return the rate of gold that a claim earns, against everyone else's claims."""
        if self.claims < CLAIM_MEMORY:
            self.claims += 1
        self.mean_claim += (claim - self.mean_claim) / self.claims
        if self.credit < 0:
            return 0.0
        # Unspent credit raises every rate, so the budget is met whatever the claims are.
        reserve = 2 + RESERVE_SHARE * self.budget * self.claims
        plenty = self.credit / (reserve if reserve < MAX_RESERVE else MAX_RESERVE)
        hazard = self.budget * claim / self.mean_claim * plenty * plenty
        return hazard if hazard < MAX_HAZARD else min(hazard, max(MAX_HAZARD, 3 * self.budget))

    def draw(self, worker: str, event: int) -> float:
        """Return a number in (0, 1) that nobody can foresee without the salt."""
        digest = blake2b(f"{self.salt}\0{worker}\0{event}".encode(), digest_size=6).digest()
        return (int.from_bytes(digest) + 0.5) / 2**48


class GoldSchedule(Plain):
    """One worker's wait for gold.

    The wait is drawn at random and worn down by each label: evenly under the periodic schedule,
    and in proportion to the worker's claim under the adaptive one.
    """

    asked: bool = False  # stays so until the worker answers a gold item
    golds: int = 0
    wait: float | None = None
    doubt: float = NEW_DOUBT  # the chance that the worker is bad now, by gold alone
    doubted_golds: int = 0
    shortfall: float = 0.0  # of the forecast at the last gold, against a good worker

    def is_due(self, account: GoldAccount) -> bool:
        """Return whether the next task should be gold."""
        if account.schedule == "initial":
            return self.golds < account.initial
        return self.asked and account.schedule != "off"

    def scored(self, account: GoldAccount, right: float, expected: float, forecast: float) -> None:
        """Weigh a gold result."""
        good = min(max(expected, 0.6), 0.95) if account.floor is None else (1 + account.floor) / 2
        ratio = (right + (1 - right) * BAD_ODDS) / (good + (1 - good) * BAD_ODDS)
        bad = self.doubt * ratio
        self.doubt = min(bad / (bad + 1 - self.doubt), MAX_DOUBT)
        self.doubted_golds = self.doubted_golds + 1 if self.doubt > NEW_DOUBT else 0
        self.shortfall = max(0.0, (account.floor or good) - forecast)

    def plan(
        self, account: GoldAccount, worker: str, event: int, gold: bool, risk: float, peers: bool
    ) -> None:
        """Decide about the next task, after a label. `peers` says that they judge this worker."""
        credit = account.credit + account.budget
        limit = 2 + account.budget * CLAIM_MEMORY  # an old surplus or debt is forgotten
        if gold:
            self.golds += 1
            if not self.asked:
                credit = max(credit - 1, -limit)
            self.asked, self.wait = False, None
        self.doubt += (MAX_DOUBT - self.doubt) * TURN_CHANCE
        if not self.asked:
            wait = self.wait
            if account.schedule == "adaptive":
                if wait is None:
                    wait = -log(account.draw(worker, event))
                wait -= account.hazard(self._claim(risk, peers))
            elif account.schedule == "periodic":
                if wait is None:
                    wait = account.draw(worker, event) + (0.5 if self.golds else 0.0)
                    wait -= account.budget / 2
                wait -= account.budget
            if wait is not None and wait <= 0 and credit >= 1:
                self.asked, wait = True, None
                credit -= 1
            self.wait = wait
        account.credit = credit if credit < limit else limit

    def _claim(self, risk: float, peers: bool) -> float:
        """Return how much gold could tell about this worker now."""
        if risk >= 1:
            return ROUTINE  # proven, and still working: the ban is held, or not obeyed
        doubt = (self.doubt + FORECAST_CLAIM * self.shortfall + risk * risk) * PATIENCE
        claim = ROUTINE + doubt / (PATIENCE + self.doubted_golds)
        return claim * PEERS_DISCOUNT if peers else claim
