extends: cataract-frozen-baseline
name: Final Frozen
stages:
  - {train: block7, epochs: 8, learning_rate: 1.0e-5, patience: 3, plateau_patience: 2, plateau_factor: 0.2}
balance: 0.5
assumed:
  - Final Frozen trains the last stage and the top convolution, with BatchNorm frozen
  - Final Frozen oversamples each class by the square root of its shortfall from the largest
