# make run-all PROFILE=local DATA=DIR
# Real scans, capped by patient, with fewer models and epochs: within an hour on two cores.
extends: paper
description: Real scans at a scale that two cores finish within an hour
max_images: {kermany: 1000, oct-c8: 400, mexico-dme: 400}
optional: [efficientnet-b1, mobilenet, densenet121]
minutes: [1, 6, 8, 7, 13, 3, 5, 3, 1]
recipes:
  all: {weights: hub, views: 2}
  efficientnet-scaling: {epochs: [15, 12], views: 6, batch_norm_momentum: 0.9}
  # OCT-C8 was augmented before its release and Kermany was not, so the substitute is augmented here.
  scratch:
    size: 128
    epochs: 30
    batch_norm_momentum: 0.9
    augmentation: {flip: true, rotation: 8, translation: 0.08, zoom: 0.1, contrast: 0.15}
    views: fresh
  scratch-lenet: {epochs: 10}
  fine-tuned: {epochs: 5, batch_norm_momentum: 0.9}
  pso-transfer: {epochs: 20, views: 4}
audit:
  datasets: [kermany, oct-c8, mexico-dme, odir5k, csdi]
scaling:
  split: {validation: 0.15, test: 0.25}
  paper_split: {validation: 0.15, test: 0.25}
  variants: [efficientnet-b0, efficientnet-b1]
  seeds: [42]
cataract:
  cohort_split: {folds: 3}
  quality: {size: 288}
neonet:
  dataset: kermany
  classes: [CNV, DME, DRUSEN, NORMAL]
  split: {validation: 0.15, test: 0.25}
  paper_split: null
  tuned: [scratch-neonet]
  grid: [[1.0e-4, 16], [1.0e-3, 16]]
  untuned: [scratch-lenet, fine-tuned-efficientnet, fine-tuned-mobilenet, fine-tuned-densenet]
tuning:
  dataset: kermany
  external: mexico-dme
  split: {validation: 0.15, folds: 5}
  paper_split: {by: image, validation: 0.15, folds: 5, redivide: false}
  backbones: [inception-v3, mobilenet-v2, resnet50]
  tune_everywhere: false
  misfed: [resnet50]
  wilcoxon_folds: 6
  search_seeds: [0, 1]
explanations:
  per_class: 1
  score_cam_channels: 32
  shap_evaluations: 160
  scored: 16
  randomised: 4
  steps: 8
  phantoms: {patients: 80}
  phantom_size: 128
latency:
  runtimes: [eager, openvino]
  warm_up: 2
  repeats: 8
  exports: {scaled: [efficientnet-b0], calibration: 48, warm_up: 3, repeats: 15}
generalisation: {external: mexico-dme, training_shares: [0.125, 0.25, 0.5]}
own_images: {example: mexico-dme}
