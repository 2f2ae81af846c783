# For tests: every cell of every notebook runs, and no result means anything.
extends: demo
description: A few phantoms, to test the notebooks
phantoms:
  kermany: {patients: 40, scans_per_patient: 2}
  oct-c8: {patients: 40, scans_per_patient: 2}
  mexico-dme: {patients: 20}
  odir5k: {patients: 40}
  csdi: {patients: 30}
optional: []
minutes: [0.3, 0.7, 0.5, 0.5, 0.5, 0.4, 0.3, 0.5, 0.4]
resamples: 200
recipes:
  all: {size: 64}
  efficientnet-scaling: {epochs: [2, 1]}
  cataract: {epochs: 1}
  scratch: {epochs: 1}
  scratch-lenet: {epochs: 1}
  fine-tuned: {epochs: 1}
  pso-transfer: {size: 75, epochs: 2}
  recommended-oct: {epochs: 1, views: 2}
scaling:
  paper_split: null
  variants: [efficientnet-b0, mobilenet-v2]  # two that the hub is sure to serve, so that they are compared
  leak_phantoms: {patients: 16, scans_per_patient: 4}
  leak_size: 64
cataract:
  split: {folds: 1, test: 0.3}
  steps_per_epoch: 2
neonet:
  untuned: [scratch-lenet]
tuning:
  wilcoxon_folds: 2
  tune_everywhere: true
  particles: 2
  iterations: 1
explanations: {score_cam_channels: 8, shap_evaluations: 20, scored: 4, randomised: 2, steps: 2}
latency:
  variants: [efficientnet-b0]
  others: []
  size: 64
  exports: {runtimes: [tf-function, openvino], warm_up: 1, repeats: 3}
generalisation: {damage: [noise], training_shares: [0.6]}
