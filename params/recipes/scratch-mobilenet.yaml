extends: scratch-neonet
name: MobileNet
backbone: mobilenet
head: {pooling: average, hidden: []}
assumed:
  - the stock networks end in average pooling and one dense layer
