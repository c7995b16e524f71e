import numpy as np
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

from aspectune.shares.ppi import Correction, Sample, Unlabelled

SHARES = np.array([0.002, 0.05, 0.3, 0.6])


def draw(rng, count, shares=SHARES, recall=0.6):
    """The truth, and the probabilities of a model that misses much."""
    truth = rng.random((count, len(shares))) < shares
    is_found = np.where(truth, rng.random(truth.shape) < recall, rng.random(truth.shape) < 0.05 * shares)
    return truth.astype(float), np.where(is_found, rng.beta(8, 1, truth.shape), rng.beta(1, 12, truth.shape))


def summed(probabilities):
    return Unlabelled(len(probabilities), probabilities.sum(0), np.square(probabilities).sum(0))


def holds(corrected, truth):
    return (corrected.low <= truth.mean(0)) & (truth.mean(0) <= corrected.high)


@pytest.mark.parametrize("recall", [0.0, 0.6, 0.95])
def test_it_agrees_with_ppi_py(recall):
    rng = np.random.default_rng(0)
    (truth, of_labelled), (_, of_others) = (draw(rng, count, SHARES[2:], recall) for count in (2000, 100_000))
    ours = Correction(Sample(truth, of_labelled, np.arange(2000)), summed(of_others)).of_all
    for label in range(2):
        arguments = truth[:, label], of_labelled[:, label], of_others[:, label]
        low, high = ppi_mean_ci(*arguments, alpha=0.05)
        assert ours.share[label] == pytest.approx(ppi_mean_pointestimate(*arguments)[0], abs=1e-9)
        assert (ours.low[label], ours.high[label]) == pytest.approx((low[0], high[0]), abs=6e-4)


@pytest.mark.parametrize(("labelled", "unlabelled"), [(0, 30), (1, 5), (4, 100), (15, 3), (15, 500), (60, 2000)])
def test_the_interval_of_a_small_group_holds_where_the_model_errs_otherwise(labelled, unlabelled):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        usual, own = draw(rng, 300, recall=0.9), draw(rng, labelled, SHARES[::-1], recall=0.2)
        truth, probabilities = draw(rng, unlabelled, SHARES[::-1], recall=0.2)
        sample = Sample(*map(np.concatenate, zip(usual, own, strict=True)), np.arange(300 + labelled))
        correction = Correction(sample, summed(np.concatenate([draw(rng, 1000, recall=0.9)[1], probabilities])))
        corrected = correction.of_group(np.arange(300 + labelled) >= 300, summed(probabilities))
        assert ((corrected.low <= corrected.share) & (corrected.share <= corrected.high)).all()
        held.append(holds(corrected, truth))
    assert np.mean(held, 0).min() >= 0.92


@pytest.mark.parametrize(("sentences", "shift"), [(5, 0.0), (1, 0.1)], ids=["alike within a review", "of another run"])
def test_the_interval_holds_for_labelled_texts_that_are(sentences, shift):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        gold, of_gold = (part.repeat(sentences, 0) for part in draw(rng, 500 // sentences, recall=0.9))
        truth, probabilities = draw(rng, 3000, recall=0.9)
        of_gold = of_gold + shift * of_gold.std(0) * rng.standard_normal(len(SHARES))
        sample = Sample(gold, of_gold, np.arange(500) // sentences, shift)
        held.append(holds(Correction(sample, summed(probabilities)).of_all, truth))
    assert np.mean(held, 0).min() >= 0.92
