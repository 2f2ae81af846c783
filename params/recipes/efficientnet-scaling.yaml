# The scaling paper: a frozen stage, then the upper half of the backbone with a new optimiser.
name: EfficientNet-B0
backbone: efficientnet-b0
head:
  hidden:
    - {units: 512, batch_norm: true, dropout: 0.5}
    - {units: 256, batch_norm: true, dropout: 0.3}
stages:
  - {train: head, epochs: 15, learning_rate: 1.0e-3, patience: 5, plateau_patience: 2, plateau_factor: 0.5}
  - {train: 0.5, epochs: 30, learning_rate: 1.0e-4, patience: 6, plateau_patience: 3, plateau_factor: 0.5}
optimizer: adamw
weight_decay: 1.0e-4
batch_size: 16
label_smoothing: 0.1
class_weights: true
augmentation: {flip: true, rotation: 5, translation: 0.05, zoom: 0.05, contrast: 0.15}
seed: 42
assumed:
  - learning rates of 1e-3, then 1e-4
  - a weight decay of 1e-4
  - a plateau factor of 0.5
  - the backbone's BatchNorm stays frozen
  - each stage keeps its best epoch
