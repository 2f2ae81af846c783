# retinabook run --profile colab-t4 --data DIR
extends: paper
description: Every study at reduced scale, for one T4
max_images: {kermany: 4000, oct-c8: 3000}
recipes:
  all: {weights: keras, views: 4}
  efficientnet-scaling: {epochs: [6, 6]}
  scratch: {epochs: 10, batch_norm_momentum: 0.9}
  fine-tuned: {epochs: 8}
  pso-transfer: {epochs: 20}
scaling:
  variants: [efficientnet-b0, efficientnet-b1, efficientnet-b3, efficientnet-b7]
  seeds: [42]
neonet:
  tuned: [scratch-neonet]
  untuned: [scratch-lenet, scratch-standard-cnn, scratch-custom-cnn, scratch-mobilenet, scratch-densenet,
            scratch-inception, scratch-efficientnet,
            fine-tuned-mobilenet, fine-tuned-efficientnet, fine-tuned-densenet]
tuning:
  dataset: kermany
  paper_split: {by: image, validation: 0.27, test: 0.1, redivide: false}
  wilcoxon_folds: 6
  search_seeds: [0, 1]
explanations: {per_class: 1, scored: 60, randomised: 12, phantoms: {patients: 300}}
latency:
  runtimes: [eager, openvino]
  warm_up: 10
  repeats: 30
  exports: {scaled: [efficientnet-b0], calibration: 100, warm_up: 10, repeats: 30}
generalisation: {training_shares: [0.05, 0.2]}
