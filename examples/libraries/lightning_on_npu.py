"""Trains on the npu with Lightning, which has no accelerator for it."""

import lightning
import torch
from lightning.pytorch.accelerators import CPUAccelerator
from lightning.pytorch.strategies import SingleDeviceStrategy


class NpuAccelerator(CPUAccelerator):
    def setup_device(self, device: torch.device) -> None:
        torch.npu.set_device(device)


class Line(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.fit = torch.nn.Linear(1, 1)

    def training_step(self, x: torch.Tensor) -> torch.Tensor:
        self.trained_on = x.device
        return torch.nn.functional.mse_loss(self.fit(x), 3 * x + 2)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.3)


strategy = SingleDeviceStrategy("npu:0", accelerator=NpuAccelerator())
trainer = lightning.Trainer(strategy=strategy, max_epochs=50, barebones=True)
model = Line()
trainer.fit(model, torch.utils.data.DataLoader(torch.linspace(-1, 1, 32)[:, None], batch_size=32))
print(f"y = {model.fit.weight.item():.2f} x + {model.fit.bias.item():.2f}, on {model.trained_on}")
