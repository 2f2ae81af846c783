# This project's recipe for fundus photographs: frozen features from three depths, under a solved head.
# Graded classes get solver: ordinal.
name: Recommended
backbone: efficientnet-b0
preprocessing: fundus
pooled: [block3b_activation, block4c_activation, block5c_activation]
head: {solver: logistic}
class_weights: true
augmentation: {flip: true}
views: 2
