"""How long each class lasts and what follows it, and the likeliest timeline under that.

Each class is two states that are passed in turn: its first half and its second. So its duration is negative binomial,
at least a second long, and with no upper limit, and the cost grows linearly with the recording.
"""

import numpy as np

PHASES = 2
# What a class is taken to last, in steps, with the weight of one bout.
PRIOR_STEPS = 12
# A longer state survives by its evidence. A higher cost of leaving it would only hide the short events within it.
MAX_MEAN_STEPS = 60
# Every change of class counts as seen this often, so that none is impossible.
PRIOR_CHANGES = 0.3


def learn_transitions(bouts: np.ndarray, changes: np.ndarray, count: int) -> np.ndarray:
    """`[states, states]` for `count` classes, from the two results of `StepLabels.bouts`."""
    totals, numbers = (np.bincount(bouts[:, 0], weights, count) for weights in (bouts[:, 1], None))
    onward = PHASES / ((totals + PRIOR_STEPS) / (numbers + 1)).clip(PHASES + 1, MAX_MEAN_STEPS)
    following = np.full((count, count), PRIOR_CHANGES)
    np.add.at(following, tuple(changes.T), 1)
    np.fill_diagonal(following, 1e-9)
    transitions = np.zeros((count, PHASES, count, PHASES))
    classes = np.arange(count)
    for phase in range(PHASES):
        transitions[classes, phase, classes, phase] = 1 - onward
        if phase + 1 < PHASES:
            transitions[classes, phase, classes, phase + 1] = onward
    transitions[:, -1, :, 0] += onward[:, None] * following / following.sum(axis=1, keepdims=True)
    return transitions.reshape(count * PHASES, -1)


def likeliest_classes(evidence: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Viterbi's path, from the log likelihoods `[steps, classes, PHASES]`."""
    evidence, costs = evidence.reshape(len(evidence), -1), np.log(transitions.T + 1e-300)
    best, states = evidence[0].astype(float), np.arange(len(costs))
    origins = np.zeros(evidence.shape, np.int16)
    for step in range(1, len(evidence)):
        options = costs + best
        origins[step] = origin = options.argmax(axis=1)
        best = options[states, origin] + evidence[step]
    path = np.full(len(evidence), best.argmax())
    for step in range(len(evidence) - 1, 0, -1):
        path[step - 1] = origins[step, path[step]]
    return path // PHASES


def posteriors(evidence: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """`[steps, classes]`: the probability of each class at each step, given all the steps."""
    flat = evidence.reshape(len(evidence), -1).astype(float)
    likelihoods = np.exp((flat - flat.max(axis=1, keepdims=True)).clip(min=-100))
    forward, backward = likelihoods.copy(), np.ones_like(likelihoods)
    for step in range(1, len(flat)):
        forward[step] *= forward[step - 1] @ transitions / forward[step - 1].sum()
        after = transitions @ (backward[-step] * likelihoods[-step])
        backward[-step - 1] = after / after.sum()
    joint = (forward * backward).reshape(evidence.shape).sum(axis=2)
    return np.asarray(joint / joint.sum(axis=1, keepdims=True))
