"""Written for a GPU, in the manner of the tutorials."""

import torch
import torch.nn as nn
from torch.utils.data import DataLoader, TensorDataset

device = torch.device("cuda")


class Classifier(nn.Module):
    def __init__(self, pixels, widths, classes, p):
        super().__init__()
        self.flatten = nn.Flatten()
        self.fcs = nn.ModuleList()
        in_features = pixels
        for width in widths:
            self.fcs.append(nn.Linear(in_features, width))
            in_features = width
        self.relu = nn.ReLU(inplace=True)
        self.dropout = nn.Dropout(p)
        self.head = nn.Linear(in_features, classes)

    def forward(self, images):
        out = self.flatten(images)
        for fc in self.fcs:
            out = fc(out)
            out = self.relu(out)
            out = self.dropout(out)
        return self.head(out)


def cross_entropy(logits, labels, weights=None):
    criterion = nn.CrossEntropyLoss(weight=weights).cuda()
    return criterion(logits, labels.to(device, dtype=torch.long))


def train_epoch(model, optimiser, loader):
    model.cuda()
    model.train()
    running_loss = torch.zeros((), device="cuda")
    seen = 0
    for inputs, targets in loader:
        inputs, targets = inputs.cuda(non_blocking=True), targets.cuda()
        outputs = model(inputs)
        loss = cross_entropy(outputs, targets)
        optimiser.zero_grad(set_to_none=True)
        loss.backward()
        optimiser.step()
        running_loss += loss.detach() * inputs.size(0)
        seen += inputs.size(0)
    torch.cuda.synchronize()
    return running_loss.item() / seen


@torch.inference_mode()
def evaluate(model, loader):
    model.eval()
    running_loss, correct, seen = 0.0, 0, 0
    for inputs, targets in loader:
        inputs, targets = inputs.to(device), targets.to(device)
        outputs = model(inputs)
        running_loss += cross_entropy(outputs, targets).item() * targets.size(0)
        _, predicted = torch.max(outputs, 1)
        correct += predicted.eq(targets).sum().item()
        seen += targets.size(0)
    return running_loss / seen, correct / seen


def fit(model, optimiser, scheduler, training, validation, epochs):
    history = []
    best_loss, best_state = float("inf"), None
    for epoch in range(epochs):
        train_loss = train_epoch(model, optimiser, training)
        val_loss, val_accuracy = evaluate(model, validation)
        scheduler.step()
        print(f"epoch {epoch}: {train_loss:.3f} {val_loss:.3f} {val_accuracy:.1%}")
        history.append(val_loss)
        if val_loss < best_loss:
            best_loss = val_loss
            best_state = {k: v.cpu().clone() for k, v in model.state_dict().items()}
    model.load_state_dict(best_state)
    return history


def learn_digits(images, labels):
    dataset = TensorDataset(images, labels)
    loader = DataLoader(dataset, batch_size=100, shuffle=True, num_workers=2, pin_memory=True)
    model = torch.compile(Classifier(64, [96], 10, 0.05).cuda())
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.02)
    for _ in range(7):
        train_epoch(model, optimiser, loader)
    return model
