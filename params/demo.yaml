# make run-all
# Synthetic scans that the project draws itself: within ten minutes on two cores. It reproduces nothing.
extends: local
description: Synthetic phantoms, to show every study within ten minutes
phantoms:
  kermany: {patients: 200, scans_per_patient: 2.5}
  oct-c8: {patients: 160, scans_per_patient: 2}
  mexico-dme: {patients: 40}
  odir5k: {patients: 140}
  csdi: {patients: 80}
minutes: [0.7, 1.2, 0.8, 0.8, 1.2, 0.9, 1.3, 0.9, 0.4]
resamples: 1000
recipes:
  all: {size: 96}
  efficientnet-scaling: {epochs: [8, 3], views: 2}
  cataract: {epochs: 4, learning_rate: 3.0e-4}
  scratch:
    size: 96
    epochs: 5
    batch_norm_momentum: 0.7
    augmentation: {flip: false, rotation: 0, translation: 0, zoom: 0, contrast: 0}
  scratch-lenet: {epochs: 3}
  fine-tuned: {epochs: 4}
  pso-transfer: {epochs: 8}
  recommended-oct: {epochs: 3, views: 3}
scaling:
  leak_folds: 2
  leak_phantoms: {patients: 40}
cataract:
  split: {folds: 2}
  steps_per_epoch: 10
  cohort_split: {folds: 1, test: 0.3}
  quality: {size: 192}
neonet:
  dataset: oct-c8
  classes: [AMD, CNV, DR, NORMAL]
  untuned: [scratch-lenet, fine-tuned-efficientnet, fine-tuned-mobilenet]
tuning:
  split: {folds: 1, test: 0.25}
  paper_split: {folds: 1, test: 0.25}
  backbones: [inception-v3, mobilenet-v2]
  misfed: [mobilenet-v2]
  wilcoxon_folds: 3
  particles: 3
  iterations: 2
  search_seeds: [0]
explanations: {backbones: [mobilenet-v2], shap_evaluations: 100, scored: 12, randomised: 3, steps: 6}
latency:
  runtimes: [eager]
  warm_up: 1
  repeats: 3
  memory: false
  exports: {scaled: [], calibration: 24, warm_up: 2, repeats: 8}
generalisation: {training_shares: [0.3]}
