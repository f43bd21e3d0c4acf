"""One DQN update: an Adam step on the loss, and then the target network follows.

With `average`, the target network is an exponential moving average (EMA) of the weights, and is
the policy too.
"""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import softshrink
from torch.optim.adam import adam

from selective_replay.learning.loss import Tensors, dqn_loss, risk_loss
from selective_replay.learning.networks import Network, ObjectNetwork
from selective_replay.memory.fields import Batch
from selective_replay.persistence.storage import State
from selective_replay.seeds import Stream, uniform
from selective_replay.settings.sections import LearnerSettings
from selective_replay.settings.spaces import Space

BETA_1, BETA_2 = 0.9, 0.999
YOUNG_SPAN = 8
"""A young EMA covers about the last eighth of the updates, or it would keep the first guess."""


class DoubleDqn:
    def __init__(
        self, network: Network, space: Space, settings: LearnerSettings, seed: int
    ) -> None:
        self._space = space
        self._online, self._settings, self._seed = network, settings, seed
        self._target = copy.deepcopy(network).requires_grad_(False).eval()
        self._loss: Callable[..., tuple[Tensor, Tensor]] = (
            risk_loss if isinstance(network, ObjectNetwork) else dqn_loss
        )
        self._parameters: list[Tensor] = list(network.parameters())
        self._tensors = {
            "online": [each.detach() for each in self._parameters],
            "target": [each.detach() for each in self._target.parameters()],
            "exp_avg": [torch.zeros_like(each) for each in self._parameters],
            "exp_avg_sq": [torch.zeros_like(each) for each in self._parameters],
            "step": [each.new_zeros(()) for each in self._parameters],
        }
        self._device = device = self._parameters[0].device
        on_gpu = device.type == "cuda"
        self._generator = (
            torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
        )
        self.policy_network = self._target if settings.average else network
        self.updates = 0

    def update(self, batch: Batch) -> Tensor:
        """Take one step, and return the batch's TD errors."""
        settings, own = self._settings, self._tensors
        # Dropout then depends on the update's number alone, so a resumed run repeats it.
        self._generator.manual_seed(int(2**48 * uniform(self._seed, Stream.DROPOUT, self.updates)))
        tensors = Tensors.of(batch, self._space, self._device)
        loss, errors = self._loss(self._online, self._target, tensors, settings)
        gradients = list(torch.autograd.grad(loss, self._parameters))
        # The function, since the class `Adam` loads torch's compiler: 2 s and 80 MB.
        adam(
            *(own["online"], gradients, own["exp_avg"], own["exp_avg_sq"], [], own["step"]),
            lr=settings.learning_rate,
            beta1=BETA_1,
            beta2=BETA_2,
            eps=1e-8,
            weight_decay=settings.weight_decay,
            decoupled_weight_decay=True,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
        self.updates += 1

        if shrinkage := settings.sparsity * settings.learning_rate:  # The proximal step of L1.
            own["online"][0].copy_(softshrink(own["online"][0], shrinkage))
        if settings.average:
            move_average(own["target"], own["online"], self.updates, settings.average)
        elif self.updates % settings.target_every == 0:
            self._target.load_state_dict(self._online.state_dict())
        if self.updates % 100 == 0:
            # An average of zeros decays into denormals, which many CPUs are very slow with.
            for each in (*own["exp_avg"], *own["target"]):
                each.masked_fill_(each.abs() < 1e-20, 0)
        return errors

    def state(self) -> State:
        arrays = {n: [each.numpy(force=True) for each in own] for n, own in self._tensors.items()}
        return arrays | {"updates": self.updates}

    def restore(self, state: State) -> None:
        """What the state lacks of the optimiser starts afresh."""
        for name, tensors in self._tensors.items():
            for tensor, values in zip(tensors, state.get(name, [0] * len(tensors)), strict=True):
                tensor.copy_(torch.tensor(values))
        self.updates = state["updates"]


def move_average(
    average: Sequence[Tensor], weights: Sequence[Tensor], updates: int, span: int
) -> None:
    """Take the weights into their EMA, which reaches about `span` updates back."""
    for old, new in zip(average, weights, strict=True):
        old.lerp_(new, max(1 / span, YOUNG_SPAN / (updates + YOUNG_SPAN - 1)))
