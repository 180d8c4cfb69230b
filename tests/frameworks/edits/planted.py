"""Edits of the models. `# <-` marks the line that a finding must name."""

from typing import NamedTuple

from tests.frameworks.edits.models import ATTENTION, CLASSIFIER, RECURRENT


class Edit(NamedTuple):
    model: str
    replacements: dict
    # Of each finding in any order: its kind, and words that it must hold.
    causes: tuple = ()
    file: str = "train.py"

    @property
    def source(self):
        text = self.model
        for old, new in self.replacements.items():
            assert old in text
            text = text.replace(old, new)
        return text

    @property
    def marked_lines(self):
        return {n for n, line in enumerate(self.source.split("\n"), 1) if line.endswith("# <-")}


BREAK, FALLBACK, RECOMPILE, SUBGRAPH = "graph_break", "fallback", "recompile", "subgraph"
HOST_READ = {"h.abs().max()\n": "h.abs().max().numpy().tolist()  # <-\n"}
SWAP_IN_BLOCK = {"relu(self.up(x))": "sigmoid(self.up(x))  # <-"}
BRANCH_IN_ATTEND = {
    "    weights = softmax": "    if scores.max() > -99:  # <-\n        scores = scores * 0.5\n"
    "    weights = softmax"
}
RAGGED = {"batch(6, 8, seed=step)": "batch(6 + step, 8, seed=step)"}
CHANGING_STRING = {
    '*weights, "train"': '*weights, f"step-{step}"',
    "else mixed": "else mixed  # <-",
}

HARMFUL = {
    "a host read": Edit(CLASSIFIER, HOST_READ, ((BREAK, "host"),)),
    "a print of a value": Edit(
        ATTENTION,
        {"mean(0)\n": "mean(0)\n    print(pooled.numpy().tolist())  # <-\n"},
        ((BREAK, "score"),),
    ),
    "a tensor branch in a callee": Edit(ATTENTION, BRANCH_IN_ATTEND, ((BREAK, "branches"),)),
    "a tensor branch in a submodule": Edit(
        CLASSIFIER,
        {"        h = h / scale\n": "        if scale > 0:  # <-\n            h = h / scale\n"},
        ((BREAK, "Head."),),
    ),
    "a tensor branch in a layer of a loop": Edit(
        CLASSIFIER,
        {"up(x))\n": "up(x))\n        if hidden.sum() > -1:  # <-\n            x = x * 2\n"},
        ((BREAK, "runs eagerly"),),
    ),
    "a second identical branch": Edit(
        RECURRENT,
        {"* 0.9\n": "* 0.9\n    if size > 0:  # <-\n        state = state * 0.8\n"},
        ((BREAK, "clip"),),
    ),
    "a fallback": Edit(
        RECURRENT,
        {"item, w)\n": "item, w)\n        if state.sum() > 1e9:  # <-\n            state = w[0]\n"},
        ((FALLBACK, "loop"),),
    ),
    "a changing scalar": Edit(
        ATTENTION,
        {
            "def score(states)": "def score(states, warmth)",
            "states.mean(0)": "states.mean(0) * warmth  # <-",
            "score(states).shape": "score(states, 1.0 + step).shape",
        },
        ((RECOMPILE, "warmth"),),
    ),
    "a changing string": Edit(ATTENTION, CHANGING_STRING, ((RECOMPILE, "mode"),)),
    "a changing entry of a dictionary": Edit(
        CLASSIFIER,
        {
            "def predict(x)": "def predict(x, config)",
            "net(x), -1)": "net(x), -1) if config['phase'] != 'none' else x  # <-",
            "seed=step))": "seed=step), {'phase': f'phase-{step}'})",
        },
        ((RECOMPILE, "config"),),
    ),
    "ragged batches": Edit(ATTENTION, RAGGED, ((RECOMPILE, "tokens.shape"),)),
    "a short last batch": Edit(
        CLASSIFIER, {"batch(4, 8,": "batch(4 if step < 3 else 2, 8,"}, ((RECOMPILE, "x.shape"),)
    ),
    "another dtype": Edit(
        ATTENTION,
        {"seed=step)": "seed=step, dtype='float64')", "seed=seed)": "seed=seed, dtype='float64')"},
        ((SUBGRAPH, "64"),),
    ),
    "a dtype that alternates": Edit(
        ATTENTION,
        {"print(score(states)": "print(score(batch(6, 8, dtype=['float32', 'float64'][step % 2]))"},
        ((RECOMPILE, "states.dtype"),),
    ),
    "a wider layer": Edit(
        CLASSIFIER, {"(8, 16)": "(8, 32)", "(16, 8)": "(32, 8)"}, ((SUBGRAPH, "32"),)
    ),
    "an added op": Edit(
        ATTENTION,
        {"    return matmul(weights, v)": "    v = tanh(v)  # <-\n    return matmul(weights, v)"},
        ((SUBGRAPH, "adds tanh"),),
    ),
    "a swapped op": Edit(CLASSIFIER, SWAP_IN_BLOCK, ((SUBGRAPH, "2 x sigmoid"),)),
    "a swapped op among ragged batches": Edit(
        RECURRENT, {"+ tanh(item)": "+ relu(item)  # <-"}, ((SUBGRAPH, "relu"),)
    ),
    "an op after a host read": Edit(
        RECURRENT, {"squares.sum() / peak": "exp(squares).sum() / peak  # <-"}, ((SUBGRAPH, "exp"),)
    ),
    "a removed op": Edit(
        CLASSIFIER, {"tanh(self.mix(x))": "self.mix(x)  # <-"}, ((SUBGRAPH, "removes tanh"),)
    ),
    "another constant": Edit(ATTENTION, {"* 0.35": "* 0.125  # <-"}, ((SUBGRAPH, "constant"),)),
    "a host read and a swapped op": Edit(
        CLASSIFIER, HOST_READ | SWAP_IN_BLOCK, ((BREAK, "host"), (SUBGRAPH, "sigmoid"))
    ),
    "a branch and a changing string": Edit(
        ATTENTION, BRANCH_IN_ATTEND | CHANGING_STRING, ((BREAK, "branches"), (RECOMPILE, "mode"))
    ),
    "ragged batches and an added op": Edit(
        ATTENTION,
        RAGGED | {"states.mean(0)": "tanh(states).mean(0)  # <-"},
        ((RECOMPILE, "shape"), (SUBGRAPH, "tanh")),
    ),
}

STEPS = "enumerate([2, 2, 3, 3])"
HARMLESS = {
    "a rerun": Edit(RECURRENT, {}),
    "moved lines": Edit(
        RECURRENT, {"*\n\n": "*\n\n\n# A note.\n\n", "    size =": "    # Why.\n\n    size ="}
    ),
    "renamed locals": Edit(
        RECURRENT,
        {
            "state": "memory",
            "size": "a_total",
            "peak": "top",
            "squares": "z",
            "item": "x",
            ".x()": ".item()",
        },
    ),
    "renamed functions": Edit(RECURRENT, {"clip": "limit", "cell": "gru", "report": "measure"}),
    "renamed classes": Edit(CLASSIFIER, {"Head": "Top", "Block": "Layer", "self.up": "self.fc1"}),
    "another folder and file": Edit(RECURRENT, {}, file="copy/main.py"),
    "more steps": Edit(RECURRENT, {STEPS: "enumerate([2, 2, 3, 3, 4, 5, 2, 6, 3, 7, 9, 2])"}),
    "fewer steps": Edit(RECURRENT, {STEPS: "enumerate([2, 2])"}),
    "batches in another order": Edit(RECURRENT, {STEPS: "enumerate([3, 2, 3, 2])"}),
    "other data": Edit(RECURRENT, {"seed=step + ": "seed=77 + step + "}),
    "another compile order": Edit(ATTENTION, {"for step in": "score(batch(6, 8))\nfor step in"}),
    "other layout": Edit(
        RECURRENT,
        {
            "squares.max().item()": "(\n        squares.max()\n        .item()\n    )",
            "clip(state):": 'clip(state: "Tensor"):\n    """Damps it."""',
        },
    ),
    "an extracted helper": Edit(
        ATTENTION,
        {
            "@jit\ndef score": "def pool(x):\n    return x.mean(0)\n\n\n@jit\ndef score",
            "states.mean(0)": "pool(states)",
        },
    ),
    "a log call": Edit(
        CLASSIFIER,
        {
            "import *\n": "import *\nimport sotlog\nlog = sotlog.get_logger()\n",
            "h = h / scale": "log.info('scaling', by=scale)\n        h = h / scale",
        },
    ),
}
