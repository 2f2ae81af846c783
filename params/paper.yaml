# retinabook run --profile paper --data DIR
# Every protocol at full scale: up to weeks on one GPU. The other profiles extend this one.
description: The papers' full protocols on the full data sets
phantoms: null  # or, for each set, how many synthetic patients to draw
max_images: {}  # a cap for each set, applied by whole patients
precision: auto  # mixed_float16 on a GPU, float32 on a CPU
resamples: 2000
optional: []  # backbones that are reported as not run where their weights can't be had
weight_files: {}  # a file for each backbone, in place of a download
minutes: null  # how long each notebook takes, for the time remaining; estimated where null
scheduler: null  # a Dask scheduler's address or .json file, to train on its workers
mirror: null  # a second folder for runs and checkpoints, such as one on Drive
downloads: false  # whether public sets that are missing under DATA are fetched

# Changes to the recipes in recipes/: to all, or to those whose name starts with the key.
# Weights and views under `all` reach only the papers' recipes.
recipes:
  all: {weights: keras, views: fresh}

audit:
  datasets: [kermany, oct-c8, octdl, odir5k, csdi]

scaling:
  dataset: kermany
  split: {by: patient, validation: 0.2, test: 0.1}
  paper_split: {by: image, validation: 0.2, test: 0.1}
  variants: [efficientnet-b0, efficientnet-b1, efficientnet-b2, efficientnet-b3,
             efficientnet-b4, efficientnet-b5, efficientnet-b6, efficientnet-b7]
  seeds: [42, 43, 44]
  leak_folds: 5
  leak_phantoms: {patients: 60, scans_per_patient: 20}
  leak_size: 96

cataract:
  graded: csdi
  grades: [Normal, Mild, Moderate, Severe]
  split: {by: patient, folds: 5}
  steps_per_epoch: 85  # the paper's 2,698 images in batches of 32
  cohort: odir5k
  cohort_split: {by: patient, validation: 0.15, test: 0.15}
  quality: {size: 512, niqe_limit: 5, piqe_limit: 50, pristine: null}

neonet:
  dataset: oct-c8
  classes: [AMD, CNV, DR, NORMAL]
  split: {by: patient, validation: 0.117, test: 0.117}
  paper_split: {by: supplied}
  tuned: [scratch-neonet, scratch-lenet, scratch-standard-cnn, scratch-custom-cnn,
          scratch-mobilenet, scratch-densenet, scratch-inception, scratch-efficientnet]
  grid: [[1.0e-4, 16], [1.0e-3, 16], [1.0e-2, 16], [1.0e-4, 32]]  # learning rate and batch size
  untuned: [fine-tuned-mobilenet, fine-tuned-efficientnet, fine-tuned-densenet]

tuning:
  dataset: kermany-v2
  pooled_with: oct-c8
  external: octdl
  split: {by: patient, validation: 0.27, test: 0.1}
  paper_split: {by: supplied, validation: 0.3, redivide: true}
  backbones: [inception-v3, mobilenet-v2, densenet121, vgg16, vgg19, resnet50,
              efficientnet-b7, efficientnet-v2s, inception-resnet-v2]
  tuned: [inception-v3, mobilenet-v2]
  tune_everywhere: true  # whether the first of them is also tuned on the pooled set and the paper's split
  misfed: [resnet50, efficientnet-b7]
  dropout: 0.5
  wilcoxon_folds: 10
  particles: 5
  iterations: 5
  compared: mobilenet-v2
  search_seeds: [0, 1, 2]

explanations:
  backbones: [inception-v3, mobilenet-v2]
  per_class: 2
  score_cam_channels: 256  # tried, while the rest are estimated; null tries all
  shap_evaluations: 1000
  scored: 200  # test scans on which the methods are scored, one per patient
  randomised: 50  # how many of them are mapped again with randomised weights
  steps: 20  # of each deletion and insertion curve
  phantoms: {patients: 800}  # for the pointing game, where the profile's own scans are real
  phantom_size: 224

latency:
  variants: [efficientnet-b0, efficientnet-b1, efficientnet-b2, efficientnet-b3,
             efficientnet-b4, efficientnet-b5, efficientnet-b6, efficientnet-b7]
  others: [neonet, mobilenet-v2, inception-v3, recommended]
  size: 224
  runtimes: [eager, predict, tf-function, litert, openvino]
  warm_up: 50
  repeats: 200
  memory: true  # a new Keras process for each network, so that its peak memory is its own
  exports:  # the recommended model and these of notebook 02's, trained, timed and re-scored
    scaled: [efficientnet-b0, efficientnet-b1, efficientnet-b7]
    runtimes: [eager, predict, tf-function, litert, openvino, openvino-int8]
    calibration: 300  # training images that set int8's ranges
    warm_up: 50
    repeats: 200

generalisation:
  external: octdl
  damage: [noise, blur, contrast, scale, jpeg]
  coverage: 0.9
  prevalence: 0.05
  training_shares: [0.005, 0.02, 0.1]

own_images:
  example: octdl
