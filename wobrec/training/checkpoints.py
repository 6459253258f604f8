"""A checkpoint: a folder with one safetensors file, which holds all that resuming needs, and a plot."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from storage.errors import WobrecError
from storage.files.local import write_whole
from storage.records import codec
from wobrec.training.network import Policy, Shape

FILE = "model.safetensors"
LABELS = {"bc": ("epoch", "loss"), "rl": ("episode", "mean reward")}


@dataclass
class History:
    """`curves` has the points of each stage. `stage` is the one whose optimiser was saved."""

    shape: Shape
    stage: str = ""
    seconds: float = 0
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def done(self, stage: str) -> int:
        return self.curves[stage][-1][0] if self.curves.get(stage) else 0


def _read(folder: Path) -> tuple[Policy, History, dict[str, torch.Tensor]]:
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
    return _read(folder)[0].eval()


class Training:
    """Goes on from `out` if that is a checkpoint, else from `start`, else from nothing."""

    def __init__(
        self, out: Path, stage: str, rate: float, shape: Shape | None = None, start: Path | None = None
    ) -> None:
        if out.is_file():
            raise WobrecError(f"{out} is a file, but a checkpoint is a folder. Choose another --out.")
        if (out / "curve.png").exists() and not (out / FILE).exists():
            raise WobrecError(f"{out} is not a checkpoint, and its curve.png would be replaced. Choose another --out.")
        source, self._out, self._stage = out if (out / FILE).exists() else start, out, stage
        self.policy, self.history, saved = (
            _read(source) if source else (Policy(shape or Shape()).to(_device()), History(shape or Shape()), {})
        )
        if shape and shape != self.history.shape:
            raise WobrecError(f"{out} holds a model of another variant. Choose another --out.")
        self.optimiser = torch.optim.AdamW(self.policy.parameters(), rate)
        if self.history.stage == stage:
            state: dict[int, dict[str, torch.Tensor]] = {}
            for name in (each for each in saved if ":" in each):
                state.setdefault(int(name.partition(":")[0]), {})[name.partition(":")[2]] = saved[name]
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})

    def learn(self, loss: torch.Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), 1.0)
        self.optimiser.step()

    def save(self, done: int, figure: float, seconds: float) -> None:
        history = self.history
        history.stage, history.seconds = self._stage, history.seconds + seconds
        history.curves.setdefault(self._stage, []).append((done, figure))
        moments = self.optimiser.state_dict()["state"].items()
        tensors = self.policy.state_dict() | {
            f"{place}:{name}": each for place, own in moments for name, each in own.items()
        }
        packed = save(
            {name: each.cpu().contiguous() for name, each in tensors.items()}, {"wobrec": codec.dump(history)}
        )
        write_whole(self._out / FILE, packed)

    def plot(self) -> None:
        from matplotlib.figure import Figure

        curves = self.history.curves
        figure = Figure((5 * len(curves), 3.2), layout="constrained")
        for axes, (stage, points) in zip(
            figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
        ):
            axes.plot(*zip(*points, strict=True), marker=".")
            axes.set(xlabel=LABELS[stage][0], ylabel=LABELS[stage][1])
        figure.savefig(picture := io.BytesIO())
        write_whole(self._out / "curve.png", picture.getvalue())
