# The NeoNet paper's fine-tuned networks.
name: EfficientNet-B0, fine-tuned
backbone: efficientnet-b0
head:
  convolution: 64
  pooling: max-flatten
  hidden: [{units: 256, dropout: 0.5}, {units: 128, dropout: 0.5}]
stages:
  - {train: block6, epochs: 50, learning_rate: 1.0e-4}
batch_size: 32
monitor: accuracy
assumed:
  - fine-tuning uses Adam at 1e-4 in batches of 32, with the backbone's BatchNorm frozen
  - the fine-tuned heads' convolution is padded
