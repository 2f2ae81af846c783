extends: fine-tuned-efficientnet
name: MobileNet, fine-tuned
backbone: mobilenet
stages:
  - {train: conv_dw_11, epochs: 50, learning_rate: 1.0e-4}
