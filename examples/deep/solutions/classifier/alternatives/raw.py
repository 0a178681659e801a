"""Raw parameters, transposed and made last layer first, with the mathematics written out."""

import torch as th


class Classifier(th.nn.Module):
    def __init__(self, pixels, widths, classes, p):
        super().__init__()
        self.keep = 1 - p
        sizes = [pixels, *widths, classes]
        self.b = th.nn.ParameterList()
        self.W = th.nn.ParameterList()
        for i in range(len(sizes) - 1, 0, -1):
            self.b.append(th.nn.Parameter(th.zeros(sizes[i])))
            self.W.append(th.nn.Parameter(th.randn(sizes[i - 1], sizes[i]) / sizes[i - 1] ** 0.5))

    def forward(self, images):
        a = images.reshape(len(images), -1)
        for i in range(len(self.W) - 1, 0, -1):
            a = (a @ self.W[i] + self.b[i]).clamp(min=0)
            if self.training:
                a = a * (th.rand_like(a) < self.keep) / self.keep
        return a @ self.W[0] + self.b[0]


def cross_entropy(logits, labels, weights=None):
    n, classes = logits.shape
    y = labels.long()
    if weights is None:
        weights = th.ones(classes)
    shifted = logits - logits.max(dim=1, keepdim=True).values
    each = shifted.exp().sum(dim=1).log() - shifted[th.arange(n), y]
    return th.dot(weights[y], each) / weights[y].sum()


def train_epoch(model, optimiser, loader):
    model.train()
    total = count = 0
    for batch in loader:
        loss = cross_entropy(model(batch[0]), batch[1])
        total = total + float(loss.detach()) * batch[1].numel()
        count = count + batch[1].numel()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return total / count


def evaluate(model, loader):
    was_training = model.training
    model.eval()
    losses, hits = [], []
    for images, labels in loader:
        for z, y in zip(model(images).detach(), labels, strict=True):
            losses.append(float(th.logsumexp(z, 0) - z[y]))
            hits.append(int(z.argmax() == y))
    model.train(was_training)
    return sum(losses) / len(losses), sum(hits) / len(hits)


def fit(model, optimiser, scheduler, training, validation, epochs):
    losses = []
    while len(losses) < epochs:
        train_epoch(model, optimiser, training)
        losses.append(evaluate(model, validation)[0])
        if losses[-1] == min(losses):
            saved = {name: value.clone() for name, value in model.state_dict().items()}
        scheduler.step()
    model.load_state_dict(saved)
    return losses


def learn_digits(images, labels):
    model = Classifier(images[0].numel(), [64], 10, p=0)
    optimiser = th.optim.Adam(model.parameters(), 0.03)
    train_epoch(model, optimiser, [(images, labels)] * 20)
    return model
