extends: scratch-neonet
name: CustomCNN
backbone: custom-cnn
head: {pooling: flatten, hidden: [{units: 512, dropout: 0.5}, {units: 256, dropout: 0.5}]}
assumed:
  - CustomCNN's layers, chosen to come near its stated 51.6M parameters
