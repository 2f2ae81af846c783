extends: scratch-neonet
name: DenseNet121
backbone: densenet121
head: {pooling: average, hidden: []}
assumed:
  - the stock networks end in average pooling and one dense layer
