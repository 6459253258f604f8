"""A checkpoint: a folder with one safetensors file, which holds all that resuming needs, and a plot."""

import io
import logging
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from storage.errors import WobrecError
from storage.files.local import write_whole
from storage.records import codec
from wobrec.training.network import Policy, Shape

log = logging.getLogger(__name__)

FILE = "model.safetensors"
MAX_GRADIENT_NORM = 1.0
# The axes of the plot for each method: behavioural cloning and reinforcement learning.
AXIS_LABELS = {"bc": ("epoch", "loss"), "rl": ("episode", "mean reward")}


@dataclass
class History:
    """How a model was trained. `curves` has the points of each method, "bc" or "rl".

    `stage` is the method whose optimiser was saved. Stored checkpoints have the field under that name.
    """

    shape: Shape
    stage: str = ""
    seconds: float = 0
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def done(self, method: str) -> int:
        """How many epochs or episodes this method has run."""
        if not self.curves.get(method):
            return 0
        done, _ = self.curves[method][-1]
        return done

    def latest(self, method: str) -> float:
        """This method's last loss or mean reward."""
        _, figure = self.curves[method][-1]
        return figure


def _read(folder: Path) -> tuple[Policy, History, dict[str, torch.Tensor]]:
    """The model, its history and every saved tensor. The optimiser's are named "PARAMETER:NAME", as in "3:exp_avg"."""
    path = folder if folder.is_file() else folder / FILE
    try:
        with safe_open(path, "pt") as file:
            history = codec.parse(History, file.metadata()["wobrec"], str(path))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        policy = Policy(history.shape)
        policy.load_state_dict({name: each for name, each in tensors.items() if ":" not in name})
    except (SafetensorError, OSError, KeyError, TypeError, RuntimeError):
        raise WobrecError(f"{folder} is not a checkpoint. Make one with: wobrec train bc BUNDLE --out FOLDER") from None
    return policy.to(_device()), history, tensors


def _device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def load_policy(folder: Path) -> Policy:
    policy, _, _ = _read(folder)
    return policy.eval()


class Training:
    """A model with its optimiser, saved into `out`.

    It goes on from `out` if that is a checkpoint, else from `start`, else from new weights.
    """

    def __init__(
        self, out: Path, method: str, rate: float, shape: Shape | None = None, start: Path | None = None
    ) -> None:
        if out.is_file():
            raise WobrecError(f"{out} is a file, but a checkpoint is a folder. Choose another --out.")
        if (out / "curve.png").exists() and not (out / FILE).exists():
            raise WobrecError(f"{out} is not a checkpoint, and its curve.png would be replaced. Choose another --out.")
        self._out = out
        self._method = method
        source = out if (out / FILE).exists() else start
        log.debug("Training by %s from %s", method, source or "new weights")
        if source:
            self.policy, self.history, saved = _read(source)
        else:
            self.history = History(shape or Shape())
            self.policy = Policy(self.history.shape).to(_device())
            saved = {}
        if shape and shape != self.history.shape:
            raise WobrecError(f"{out} holds a model of another variant. Choose another --out.")
        self.optimiser = torch.optim.AdamW(self.policy.parameters(), rate)
        if self.history.stage == method:
            self._restore_optimiser(saved)

    def _restore_optimiser(self, saved: dict[str, torch.Tensor]) -> None:
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in saved.items():
            parameter, colon, name = key.partition(":")
            if colon:
                state.setdefault(int(parameter), {})[name] = tensor
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})

    def learn(self, loss: torch.Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), MAX_GRADIENT_NORM)
        self.optimiser.step()

    def save(self, done: int, figure: float, seconds: float) -> None:
        """Adds a point to the curve, and writes the checkpoint. `seconds` is the time since the last save."""
        self.history.stage = self._method
        self.history.seconds += seconds
        self.history.curves.setdefault(self._method, []).append((done, figure))
        tensors = dict(self.policy.state_dict())
        for parameter, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{parameter}:{name}": tensor for name, tensor in state.items()}
        portable = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        write_whole(self._out / FILE, save(portable, {"wobrec": codec.dump(self.history)}))

    def plot(self) -> None:
        """Draws curve.png, with one panel for each method."""
        from matplotlib.figure import Figure

        curves = self.history.curves
        figure = Figure((5 * len(curves), 3.2), layout="constrained")
        (panels,) = figure.subplots(1, len(curves), squeeze=False)
        for panel, (method, points) in zip(panels, curves.items(), strict=True):
            panel.plot(*zip(*points, strict=True), marker=".")
            across, up = AXIS_LABELS[method]
            panel.set(xlabel=across, ylabel=up)
        picture = io.BytesIO()
        figure.savefig(picture)
        write_whole(self._out / "curve.png", picture.getvalue())
