# The cataract paper's reference configuration. The other two change only sampling and freezing.
name: Frozen Baseline
backbone: efficientnet-b0
head: {dropout: 0.3}
stages:
  - {train: head, epochs: 8, learning_rate: 1.0e-5, patience: 3, plateau_patience: 2, plateau_factor: 0.2}
batch_size: 32
augmentation: {flip: true, rotation: 10}
assumed:
  - augmentation is flips and rotations of up to 10°
  - the callbacks watch validation loss, and the best epoch is kept
  - Frozen Baseline has a frozen backbone and natural sampling
