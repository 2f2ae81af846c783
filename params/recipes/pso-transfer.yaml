# The PSO paper before tuning. The swarm then chooses learning rate, batch size and dropout.
name: InceptionV3
backbone: inception-v3
head:
  hidden: [{units: 128}]
stages:
  - {train: head, epochs: 60, learning_rate: 1.0e-3, patience: 10, plateau_patience: 5, plateau_factor: 0.1}
batch_size: 32
augmentation: {flip: true, rotation: 20}
assumed:
  - the backbone is frozen, under average pooling and one hidden layer of 128 units
  - Keras's defaults, a learning rate of 1e-3 and a plateau factor of 0.1
  - the callbacks watch validation loss, and the best epoch is kept
  - 70:30 divides training from validation
