"""How a stage's gradients become new weights: in one process, under DDP, or sharded by DeepSpeed."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from higpt_kit.training.checkpoints import Moments, Weights

_MAX_NORM = 1.0
_BETAS = (0.9, 0.98)
_MOMENTS = ("exp_avg", "exp_avg_sq")


@torch.no_grad()
def assign(parameters: Weights, values: Weights) -> None:
    for name, value in values.items():
        parameters[name].copy_(value)


class Updater:
    def __init__(self, module: nn.Module, rate: Callable[[str], float]) -> None:
        """`rate` gives a parameter's peak learning rate from its name."""
        by_rate: dict[float, Weights] = {}
        for name, value in module.named_parameters():
            if value.requires_grad:
                by_rate.setdefault(rate(name), {})[name] = value
        self.module: Any = module
        self.parameters = {name: value for group in by_rate.values() for name, value in group.items()}
        # No step moves a weight until there is a scheduler.
        groups = [{"params": list(group.values()), "lr": 0.0, "initial_lr": peak} for peak, group in by_rate.items()]
        self.optimizer = torch.optim.AdamW(groups, betas=_BETAS, fused=True)

    def share(self, accelerator: Accelerator) -> None:
        if accelerator.num_processes > 1:
            self.module = accelerator.prepare_model(self.module)

    def backward(self, batch: Any, weight: float, last: bool) -> dict[str, Tensor]:
        """Add the gradient of `weight` times a batch's losses, and give those. Processes meet on the `last`."""
        with nullcontext() if last else getattr(self.module, "no_sync", nullcontext)():
            losses = self._losses(batch, weight)
            sum(losses.values(), torch.zeros(())).backward()
        return losses

    def _losses(self, batch: Any, weight: float) -> dict[str, Tensor]:
        if not self.module.training:
            self.module.train()
        return {name: weight * loss for name, loss in self.module(batch).items()}

    def scheduler(self, warmup: float, steps: int, done: int) -> torch.optim.lr_scheduler.LRScheduler:
        """Linear warm-up, then cosine decay. It starts one step in, so that no step has a learning rate of 0."""
        from transformers import get_cosine_schedule_with_warmup

        rising = math.ceil(warmup * steps)
        return get_cosine_schedule_with_warmup(self.optimizer, rising + 1, steps + 1, last_epoch=done)

    def step(self) -> bool:
        """Whether the gradient was finite."""
        norm = nn.utils.clip_grad_norm_(self.parameters.values(), _MAX_NORM)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return bool(norm.isfinite())

    def state(self) -> tuple[Weights, Moments]:
        return self.parameters, {name: self.optimizer.state[value] for name, value in self.parameters.items()}

    def restore(self, weights: Weights, moments: Moments, idle_step: Callable[[], object]) -> None:
        assign(self.parameters, weights)
        by_position = {index: moments[name] for index, name in enumerate(self.parameters) if name in moments}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": by_position})


class ShardedUpdater(Updater):
    """DeepSpeed's own checkpoints are pickles that depend on the number of processes. So every process gathers the
    whole state, which is only an adapter's, and it is saved as any other stage's is.
    """

    def share(self, accelerator: Accelerator) -> None:
        accelerator.state.deepspeed_plugin.deepspeed_config.update(
            train_batch_size=accelerator.num_processes,
            train_micro_batch_size_per_gpu=1,
            gradient_accumulation_steps=1,
            gradient_clipping=_MAX_NORM,
            zero_force_ds_cpu_optimizer=False,
        )
        self.module = accelerator.prepare(self.module, self.optimizer)[0]

    def backward(self, batch: Any, weight: float, last: bool) -> dict[str, Tensor]:
        self.module.set_gradient_accumulation_boundary(last)
        losses = self._losses(batch, weight)
        self.module.backward(torch.stack(list(losses.values())).sum())
        return losses

    def step(self) -> bool:
        self.module.step()
        return 0 <= float(self.module.get_global_grad_norm() or 0) < math.inf  # it gives -1 for a NaN

    def state(self) -> tuple[Weights, Moments]:
        from deepspeed.utils import safe_get_full_fp32_param, safe_get_full_optimizer_state

        step = next(iter(self.optimizer.state.values()))["step"]
        moments = {
            name: {kind: safe_get_full_optimizer_state(value, kind) for kind in _MOMENTS} | {"step": step.clone()}
            for name, value in self.parameters.items()
        }
        return {name: safe_get_full_fp32_param(value) for name, value in self.parameters.items()}, moments

    def restore(self, weights: Weights, moments: Moments, idle_step: Callable[[], object]) -> None:
        """The moments exist only after a step, and the working weights follow the master copy only in a step."""
        from deepspeed.utils import safe_set_full_fp32_param, safe_set_full_optimizer_state

        for name, value in self.parameters.items():
            safe_set_full_fp32_param(value, weights[name].to(value.device))
        idle_step()
        for name, value in self.parameters.items():
            for kind in _MOMENTS:
                safe_set_full_optimizer_state(value, moments[name][kind].to(value.device), kind)
        for own in self.optimizer.state.values():
            own["step"].copy_(next(iter(moments.values()))["step"])
