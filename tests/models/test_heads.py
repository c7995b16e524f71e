import itertools

import numpy as np
import pytest
import torch

from aspectune.models.encoder import load_weights
from aspectune.models.heads.crf import CrfHead
from aspectune.models.heads.labels import LabelSetHead
from aspectune.models.infer import infer
from aspectune.models.network import Network
from aspectune.models.tokens import tokenize
from aspectune.tasks.bio import may_follow
from aspectune.tasks.values import Example
from aspectune.tasks.words import find_words


def rows_of(tokenizer, texts, max_length=64):
    examples = [Example(text, find_words(text)) for text in texts]
    return [row for rows in tokenize(tokenizer, examples, max_length) for row in rows]


def test_a_crf_decodes_legally_across_windows(tiny, tokenizer):
    torch.manual_seed(0)
    network = Network(load_weights(tiny.folder), {"head": CrfHead(128, 7)}, dropout=0.1)
    network.head.linear.weight.data *= 100
    text = " ".join(tokenizer.convert_ids_to_tokens(range(3000, 3400)))
    (output,) = infer(network, [rows_of(tokenizer, [text], 8)])[0]
    assert len(output.tags) == len(find_words(text)) > len(set(output.tags)) > 3
    assert all(may_follow(*pair) for pair in itertools.pairwise([0, *output.tags]))


def test_crf_loss_equals_brute_force_on_multi_piece_words(tiny, tokenizer):
    rows = rows_of(tokenizer, ["Verspätungen im Hauptbahnhof", "", "unappetising gnocchi"])
    targets = [[1, 2, 0], [], [0, 1]]
    assert np.diff(rows[0].words).max() > 1
    torch.manual_seed(0)
    network = Network(load_weights(tiny.folder), {"head": CrfHead(128, 3)}, dropout=0.1).eval()
    crf, expected = network.head.crf, 0
    for row, target in zip(rows[::2], targets[::2], strict=True):
        states = network.encoder(torch.tensor(row.ids)[None].long()).last_hidden_state[0]
        emissions = network.head.linear(states[row.words])

        def score(path, emissions=emissions):
            moves = sum(crf.transitions[a, b] for a, b in itertools.pairwise(path))
            ends = crf.start_transitions[path[0]] + crf.end_transitions[path[-1]]
            return ends + moves + sum(emissions[word, tag] for word, tag in enumerate(path))

        paths = itertools.product(range(3), repeat=len(target))
        expected += torch.stack([score(path) for path in paths]).logsumexp(0) - score(target)
    assert network.head.loss(network(rows)[0], targets).item() == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize("tag_count", [3, 15, 21])  # by halving, and word by word
def test_crf_loss_and_gradient_equal_pytorch_crfs(tag_count):
    torch.manual_seed(0)
    head, logits, tags = CrfHead(4, tag_count), 20 * torch.randn(2, 30, tag_count), torch.randint(tag_count, (2, 30))
    logits.requires_grad_()
    mask = torch.arange(30) < torch.tensor([[7], [30]])
    ours = head.loss(logits[mask], [tags[0, :7].tolist(), tags[1].tolist()])
    theirs = -head.crf(logits, tags, mask)
    torch.testing.assert_close(ours, theirs)
    inputs = [logits, *head.crf.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(loss, inputs) for loss in (ours, theirs)), atol=1e-3, rtol=1e-3)


def test_a_lone_label_is_weighed_against_its_absence():
    (head := LabelSetHead(4, 1, "mean")).adapt_to_frequencies([[0], [], [], []], set_bias=False, weigh_classes=True)
    assert head.class_weights.tolist() == [3]


@torch.no_grad()
def test_crf_decodes_only_legal_sequences():
    torch.manual_seed(0)
    counts = [9, 0, 4, 1] * 10
    outputs = CrfHead(4, 7).outputs(5 * torch.randn(sum(counts), 7), counts)
    assert [len(output.tags) for output in outputs] == counts
    assert all(may_follow(*pair) for output in outputs for pair in itertools.pairwise([0, *output.tags]))
