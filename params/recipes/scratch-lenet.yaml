extends: scratch-neonet
name: LeNet
backbone: lenet
head: {pooling: flatten, hidden: [{units: 120}, {units: 84}]}
assumed:
  - LeNet's layers, chosen to come near its stated 24.2M parameters
