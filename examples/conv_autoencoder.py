"""A convolutional autoencoder in PyTorch, on scikit-learn's digits. One line starts it from the data."""

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader

import straddled

torch.manual_seed(0)
images = torch.tensor(load_digits().images / 16, dtype=torch.float32).unsqueeze(1)
train, validation = images[:1400], images[1400:]

model = nn.Sequential(
    nn.Conv2d(1, 16, 3, stride=2, padding=1),
    nn.ReLU(),
    nn.Conv2d(16, 32, 3, stride=2, padding=1),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(128, 12),
    nn.Linear(12, 128),
    nn.ReLU(),
    nn.Unflatten(1, (32, 2, 2)),
    nn.ConvTranspose2d(32, 16, 3, stride=2, padding=1, output_padding=1),
    nn.ReLU(),
    nn.ConvTranspose2d(16, 1, 3, stride=2, padding=1, output_padding=1),
    nn.Sigmoid(),
)
straddled.initialize(model, data=train)  # the one line

optimizer = torch.optim.Adam(model.parameters())
for epoch in range(1, 11):
    for batch in DataLoader(train, batch_size=64, shuffle=True):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(batch), batch).backward()
        optimizer.step()
    with torch.no_grad():
        print(f"Epoch {epoch}: validation error {nn.functional.mse_loss(model(validation), validation):.4f}")
