import itertools

from hypothesis import given
from hypothesis import strategies as st

from aspectune.models.batching import groups_that_fit, length_groups

descending = st.lists(st.integers(1, 512), max_size=40).map(lambda lengths: sorted(lengths, reverse=True))


@given(descending)
def test_similar_groups_hold_each_example_once_and_waste_little(lengths):
    groups = [lengths[group] for group in length_groups(lengths)]
    assert list(itertools.chain(*groups)) == lengths
    assert all(len(group) * max(group) - sum(group) <= 96 for group in groups)


@given(descending, st.integers(1, 2000))
def test_filled_runs_are_as_long_as_the_limit_allows(lengths, tokens):
    runs = [lengths[run] for run in groups_that_fit(lengths, lambda part: sum(part) <= tokens)]
    assert list(itertools.chain(*runs)) == lengths
    assert all(len(run) == 1 or sum(run) <= tokens for run in runs)
    assert all(sum(run) + following[0] > tokens for run, following in itertools.pairwise(runs))
