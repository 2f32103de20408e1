"""The peers' networks in PyTorch, from their papers' layer tables. Weights are random."""

import torch
from torch import nn

VGG_FIRST_TEN = (64, 64, "pool", 128, 128, "pool", 256, 256, 256, "pool", 512, 512, 512)


def _plain(channels, widths, dilation=1):
    layers = []
    for width in widths:
        if width == "pool":
            layers.append(nn.MaxPool2d(2))
        else:
            conv = nn.Conv2d(channels, width, 3, padding=dilation, dilation=dilation)
            nn.init.kaiming_normal_(conv.weight)  # Or values shrink to slow denormal numbers.
            layers += [conv, nn.ReLU(inplace=True)]
            channels = width
    return nn.Sequential(*layers)


def csrnet():
    back = _plain(512, (512, 512, 512, 256, 128, 64), dilation=2)
    return nn.Sequential(_plain(3, VGG_FIRST_TEN), back, nn.Conv2d(64, 1, 1))


def lstn_regressor():
    """The same layers as our `vgg16`."""
    return nn.Sequential(
        _plain(3, VGG_FIRST_TEN),
        _plain(512, (512, 512, 512), dilation=2),
        _unit(512, 128, 1, activation=nn.ReLU),
        _unit(128, 64, 3, activation=nn.ReLU),
        nn.Conv2d(64, 1, 1),
        nn.Softplus(),
    )


class Mcnn(nn.Module):
    COLUMNS = (
        ((9, 16), (7, 32), (7, 16), (7, 8)),
        ((7, 20), (5, 40), (5, 20), (5, 10)),
        ((5, 24), (3, 48), (3, 24), (3, 12)),
    )

    def __init__(self):
        super().__init__()
        self.columns, self.join = nn.ModuleList(), nn.Conv2d(30, 1, 1)
        for column in self.COLUMNS:
            layers, channels = [], 1
            for depth, (size, width) in enumerate(column):
                layers += [nn.Conv2d(channels, width, size, padding=size // 2), nn.ReLU()]
                layers += [nn.MaxPool2d(2)] if depth < 2 else []
                channels = width
            self.columns.append(nn.Sequential(*layers))

    def forward(self, x):
        grey = x.mean(1, keepdim=True)
        return self.join(torch.cat([column(grey) for column in self.columns], 1))


def _unit(channels, width, size, stride=1, activation=nn.SiLU):
    conv = nn.Conv2d(channels, width, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.BatchNorm2d(width), activation())


class _SplitBlock(nn.Module):
    """YOLOv8's C2f."""

    def __init__(self, channels, width, depth, residual=False):
        super().__init__()
        half, self.residual = width // 2, residual
        self.before, self.after = _unit(channels, width, 1), _unit(half * (2 + depth), width, 1)
        self.steps = nn.ModuleList(
            nn.Sequential(_unit(half, half, 3), _unit(half, half, 3)) for _ in range(depth)
        )

    def forward(self, x):
        parts = list(self.before(x).chunk(2, 1))
        for step in self.steps:
            parts.append(parts[-1] + step(parts[-1]) if self.residual else step(parts[-1]))
        return self.after(torch.cat(parts, 1))


class YoloV8n(nn.Module):
    """With its 80 classes, and with no box decoding or suppression, which only add time."""

    def __init__(self):
        super().__init__()

        def stage(channels, width, depth):
            return [_unit(channels, width, 3, 2), _SplitBlock(width, width, depth, residual=True)]

        def branch(channels, width, outputs):
            last = nn.Conv2d(width, outputs, 1)
            return nn.Sequential(_unit(channels, width, 3), _unit(width, width, 3), last)

        self.to8 = nn.Sequential(_unit(3, 16, 3, 2), *stage(16, 32, 1), *stage(32, 64, 2))
        self.to16 = nn.Sequential(*stage(64, 128, 2))
        self.to32 = nn.Sequential(*stage(128, 256, 1), _unit(256, 128, 1))
        self.pool, self.pooled = nn.MaxPool2d(5, 1, 2), _unit(512, 256, 1)
        self.up = nn.Upsample(scale_factor=2)
        self.up16, self.up8 = _SplitBlock(384, 128, 1), _SplitBlock(192, 64, 1)
        self.from8, self.down16 = _unit(64, 64, 3, 2), _SplitBlock(192, 128, 1)
        self.from16, self.down32 = _unit(128, 128, 3, 2), _SplitBlock(384, 256, 1)
        self.boxes = nn.ModuleList(branch(width, 64, 64) for width in (64, 128, 256))
        self.classes = nn.ModuleList(branch(width, 80, 80) for width in (64, 128, 256))

    def forward(self, x):
        x8 = self.to8(x)
        x16 = self.to16(x8)
        pools = [self.to32(x16)]
        for _ in range(3):
            pools.append(self.pool(pools[-1]))
        x32 = self.pooled(torch.cat(pools, 1))
        x16 = self.up16(torch.cat([self.up(x32), x16], 1))
        x8 = self.up8(torch.cat([self.up(x16), x8], 1))
        x16 = self.down16(torch.cat([self.from8(x8), x16], 1))
        x32 = self.down32(torch.cat([self.from16(x16), x32], 1))
        levels = zip(self.boxes, self.classes, (x8, x16, x32), strict=True)
        return [torch.cat([boxes(x), classes(x)], 1) for boxes, classes, x in levels]


PEERS = {"CSRNet": csrnet, "MCNN": Mcnn, "YOLOv8n": YoloV8n}
