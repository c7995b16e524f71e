"""The policy of `confirm`: it proposes nothing, as all its reruns are waiting before it begins."""

from aspectune.search.policies.search import SearchPolicy


class ConfirmPolicy(SearchPolicy):
    @property
    def may_propose(self) -> bool:
        return False

    @property
    def trial_budget(self) -> int:
        return self.trials_spent
