# NeoNet. The paper's other networks trained from scratch extend this recipe.
name: NeoNet
backbone: neonet
weights: none
head:
  pooling: flatten
  hidden: [{units: 512, dropout: 0.5}, {units: 256, dropout: 0.5}]
stages:
  - {train: all, epochs: 50, learning_rate: 1.0e-4}
batch_size: 32
monitor: accuracy
assumed:
  - the optimiser is Adam
  - NeoNet's convolutions have no padding
  - the epoch with the best validation accuracy is kept
