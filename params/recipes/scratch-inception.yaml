extends: scratch-neonet
name: InceptionV3
backbone: inception-v3
head: {pooling: average, hidden: []}
assumed:
  - the stock networks end in average pooling and one dense layer
