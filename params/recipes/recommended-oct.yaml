# This project's recipe for B-scans: a short trunk whose last stage is briefly fine-tuned on cached maps.
name: Recommended
backbone: efficientnet-b0
preprocessing: oct
pooled: [block5b_activation, block5c_activation, block6a_activation]
head: {pooling: average-max, batch_norm: true, solver: logistic}
stages:
  - {train: block5a, epochs: 6, learning_rate: 2.0e-3, cosine: true}
optimizer: adamw
weight_decay: 1.0e-4
batch_size: 16
label_smoothing: 0.05
class_weights: true
augmentation:
  {flip: true, rotation: 15, translation: 0.05, zoom: 0.1, stretch: 0.3, contrast: 0.2, gamma: 0.4, blur: 0.008, noise: 0.08}
views: 6
