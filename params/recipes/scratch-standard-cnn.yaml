extends: scratch-neonet
name: StandardCNN
backbone: standard-cnn
head: {pooling: flatten, hidden: [{units: 512, dropout: 0.5}]}
assumed:
  - StandardCNN's layers, chosen to come near its stated 44.5M parameters
