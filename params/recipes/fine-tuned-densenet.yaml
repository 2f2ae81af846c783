extends: fine-tuned-efficientnet
name: DenseNet121, fine-tuned
backbone: densenet121
head: {convolution: null}
stages:
  - {train: conv5_block3_, epochs: 50, learning_rate: 1.0e-4}
