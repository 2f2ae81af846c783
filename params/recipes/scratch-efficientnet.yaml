extends: scratch-neonet
name: EfficientNet-B0
backbone: efficientnet-b0
head: {pooling: average, hidden: []}
assumed:
  - the stock networks end in average pooling and one dense layer
