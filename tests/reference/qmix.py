"""Works out the value learners' losses, gradients and updates in plain PyTorch.

It shares nothing with the C++ but the names of the parameters: episodes are padded and masked, and
torch.nn.GRUCell runs a step at a time. It needs the packages `pytorch` and `safetensors`.

    python tests/reference/qmix.py   # writes tests/learners/qmix/reference.safetensors
"""

import copy
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

GAMMA, LAMBDA, TAU, RATE, ALPHA_RATE, MAX_NORM, TARGET_ENTROPY = 0.9, 0.6, 0.1, 0.01, 0.02, 0.5, 0.2


@dataclass
class Sizes:
    agents: int
    inputs: int
    state: int
    hidden: int
    parts: list[int]
    mixer: int
    hypernet: int


@dataclass
class Episodes:
    """Tensors are [episode][time][agent]..., with one more time than the longest has steps."""

    steps: Tensor
    terminated: Tensor
    start: Tensor
    inputs: Tensor
    states: Tensor
    legal: Tensor
    actions: Tensor
    rewards: Tensor

    def mean(self, values: Tensor) -> Tensor:
        """Of [episode][step][column], over the steps that happened."""
        real = torch.arange(values.shape[1]) < self.steps[:, None]
        return values[real].mean()


def draw_episodes(sizes: Sizes, steps: list[int], terminated: list[bool]) -> Episodes:
    shape = (len(steps), max(steps) + 1, sizes.agents)
    actions = torch.stack([torch.randint(count, shape) for count in sizes.parts], -1)
    taken = [functional.one_hot(actions[..., i], count) for i, count in enumerate(sizes.parts)]
    legal = torch.cat(taken, -1).bool() | (torch.rand(*shape, sum(sizes.parts)) < 0.6)
    legal[0, 2:, 1] = torch.cat(taken, -1)[0, 2:, 1].bool()  # An agent with no choice.
    return Episodes(
        steps=torch.tensor(steps),
        terminated=torch.tensor(terminated),
        start=torch.randn(len(steps), sizes.agents, sizes.hidden) / 2,
        inputs=torch.randn(*shape, sizes.inputs).half().float(),
        states=torch.randn(*shape[:2], sizes.state).half().float(),
        legal=legal,
        actions=actions,
        rewards=torch.randn(len(steps), max(steps)),
    )


class Agent(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.input = nn.Linear(sizes.inputs, sizes.hidden)
        self.gru = nn.GRUCell(sizes.hidden, sizes.hidden)
        self.output = nn.Linear(sizes.hidden, sum(sizes.parts))

    def forward(self, inputs: Tensor, start: Tensor) -> Tensor:
        memory = start.flatten(0, 1)
        outputs = []
        for step in inputs.unbind(1):
            memory = self.gru(self.input(step.flatten(0, 1)).relu(), memory)
            outputs.append(self.output(memory).unflatten(0, step.shape[:2]))
        return torch.stack(outputs, 1)


class Mixer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.split = [sizes.agents * sizes.mixer, sizes.mixer, sizes.mixer, 1]
        self.hidden = nn.Linear(sizes.state, sizes.hypernet)
        self.output = nn.Linear(sizes.hypernet, sum(self.split))

    def forward(self, values: Tensor, states: Tensor) -> Tensor:
        w1, b1, w2, b2 = self.output(self.hidden(states).relu()).split(self.split, -1)
        w1 = w1.abs().unflatten(-1, (values.shape[-1], -1))
        hidden = functional.elu(torch.einsum("eta,etam->etm", values, w1) + b1)
        total: Tensor = torch.einsum("etm,etm->et", hidden, w2.abs())[..., None] + b2
        return total


class Critic(nn.Module):
    def __init__(self, sizes: Sizes, method: str) -> None:
        super().__init__()
        self.method = method
        self.parts = sizes.parts
        self.agent = Agent(sizes)
        if "qmix" in method:
            self.mixer = Mixer(sizes)

    def mix(self, values: Tensor, states: Tensor) -> Tensor:
        if self.method == "dqn":
            return values
        return values.sum(-1, keepdim=True) if self.method == "vdn" else self.mixer(values, states)

    def total(self, q: Tensor, actions: Tensor, states: Tensor) -> Tensor:
        picked = [
            part.gather(-1, actions[..., i : i + 1])
            for i, part in enumerate(q.split_with_sizes(self.parts, -1))
        ]
        return self.mix(torch.cat(picked, -1).sum(-1), states)


def lambda_returns(data: Episodes, values: Tensor, bonus: Tensor) -> Tensor:
    returns = []
    later = values[:, -1]
    for t in reversed(range(data.rewards.shape[1])):
        last = (data.steps == t + 1)[:, None]
        future = torch.where(last, values[:, t + 1], torch.lerp(values[:, t + 1], later, LAMBDA))
        goes_on = ~(last & data.terminated[:, None])
        later = data.rewards[:, t, None] + GAMMA * goes_on * (future + bonus[:, t + 1])
        returns.append(later)
    return torch.stack(returns[::-1], 1)


class ValueLearner(nn.Module):
    def __init__(self, sizes: Sizes, method: str) -> None:
        super().__init__()
        self.online = Critic(sizes, method)
        self.target = Critic(sizes, method).requires_grad_(False)
        self.groups = {"critic": list(self.online.parameters())}

    def forward(self, data: Episodes) -> dict[str, Tensor]:
        q = self.online.agent(data.inputs, data.start)
        allowed = q.detach().masked_fill(~data.legal, -torch.inf)
        best = torch.stack([part.argmax(-1) for part in allowed.split(self.online.parts, -1)], -1)
        values = self.target.total(self.target.agent(data.inputs, data.start), best, data.states)
        returns = lambda_returns(data, values, torch.zeros_like(values))
        taken = self.online.total(q, data.actions, data.states)[:, :-1]
        return {"critic": data.mean((taken - returns) ** 2)}


class SoftLearner(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.parts = sizes.parts
        self.agent = Agent(sizes)
        self.critics = [Critic(sizes, "sac-qmix") for _ in range(2)]
        self.targets = [Critic(sizes, "sac-qmix") for _ in range(2)]
        self.online = nn.ModuleDict({"critic1": self.critics[0], "critic2": self.critics[1]})
        self.target = nn.ModuleDict({"critic1": self.targets[0], "critic2": self.targets[1]})
        self.target.requires_grad_(False)
        self.log_alpha = nn.Parameter(torch.randn(sizes.agents) / 2 - 1)
        self.groups = {
            "critic": list(self.online.parameters()),
            "actor": list(self.agent.parameters()),
            "alpha": [self.log_alpha],
        }

    def forward(self, data: Episodes) -> dict[str, Tensor]:
        logits = self.agent(data.inputs, data.start).masked_fill(~data.legal, -torch.inf)
        parts = [torch.distributions.Categorical(logits=x) for x in logits.split(self.parts, -1)]
        policy = torch.cat([part.probs for part in parts], -1)
        entropy = torch.stack([part.entropy() for part in parts]).sum(0)  # type: ignore[no-untyped-call]
        alpha = self.log_alpha.exp()
        bonus = (alpha * entropy).sum(-1, keepdim=True)
        zeros = torch.zeros_like(data.start)

        def lower_value(critics: list[Critic]) -> Tensor:
            return torch.minimum(
                *(
                    critic.mix((policy * critic.agent(data.inputs, zeros)).sum(-1), data.states)
                    for critic in critics
                )
            )

        returns = lambda_returns(data, lower_value(self.targets), bonus).detach()
        errors = [
            critic.total(critic.agent(data.inputs, zeros), data.actions, data.states)[:, :-1]
            - returns
            for critic in self.critics
        ]
        chooses = data.legal.sum(-1) > len(self.parts)
        excess = (alpha * (entropy - TARGET_ENTROPY) * chooses).sum(-1, keepdim=True)
        return {
            "critic": data.mean(errors[0] ** 2) + data.mean(errors[1] ** 2),
            "actor": -data.mean((lower_value(self.critics) + bonus)[:, :-1]),
            "alpha": data.mean(excess[:, :-1]),
        }


class Trainer:
    """Each loss moves its own group of parameters and no other."""

    def __init__(self, sizes: Sizes, method: str) -> None:
        self.learner = SoftLearner(sizes) if method == "sac-qmix" else ValueLearner(sizes, method)
        self.optimisers = {
            name: torch.optim.Adam(group, ALPHA_RATE if name == "alpha" else RATE)
            for name, group in self.learner.groups.items()
        }

    def differentiate(self, data: Episodes) -> dict[str, Tensor]:
        self.learner.zero_grad()
        losses: dict[str, Tensor] = self.learner(data)
        for name, loss in losses.items():
            group = self.learner.groups[name]
            torch.autograd.backward(loss, inputs=group, retain_graph=len(losses) > 1)
        return losses

    def descend(self) -> None:
        for name, optimiser in self.optimisers.items():
            nn.utils.clip_grad_norm_(self.learner.groups[name], MAX_NORM)
            optimiser.step()
        pairs = zip(self.learner.target.parameters(), self.learner.online.parameters(), strict=True)
        for target, online in pairs:
            target.copy_(TAU * online.detach() + (1 - TAU) * target)


def write_fixture() -> None:
    sizes = Sizes(agents=2, inputs=4, state=3, hidden=3, parts=[3, 2], mixer=2, hypernet=4)
    data = draw_episodes(sizes, steps=[5, 1, 3, 5, 2], terminated=[False, True, False, True, True])
    out = {f"data/{name}": value for name, value in vars(data).items()}
    for method in ("sac-qmix", "qmix", "vdn", "dqn"):
        trainer = Trainer(sizes, method)
        weights = {k.removeprefix("online."): v for k, v in trainer.learner.named_parameters()}
        out |= {f"{method}/before/{name}": copy.deepcopy(w) for name, w in weights.items()}
        out |= {f"{method}/loss/{name}": x for name, x in trainer.differentiate(data).items()}
        for name, weight in weights.items():
            if weight.grad is not None:
                out[f"{method}/gradient/{name}"] = weight.grad.clone()
        trainer.descend()
        trainer.differentiate(data)
        trainer.descend()
        out |= {f"{method}/after/{name}": weight for name, weight in weights.items()}
    path = Path(__file__).parents[1] / "learners/qmix/reference.safetensors"
    save_file({name: value.detach().float().contiguous() for name, value in out.items()}, path)


if __name__ == "__main__":
    torch.manual_seed(1)
    write_fixture()
