# Simulated data in NSD's layout: occipital cortex follows the pictures, and temporal cortex the objects in them.
name: simulated-scenes
dataset: {kind: nsd, root: data, betas: glmsingle}
features:
  resnet1: {kind: vision, model: microsoft/resnet-50, layers: 1}
  resnet4: {kind: vision, model: microsoft/resnet-50, layers: 4}
  multihot: {kind: multihot}
  bert_shortest: {kind: text, model: google-bert/bert-base-uncased, captions: shortest}
  bert_longest: {kind: text, model: google-bert/bert-base-uncased, captions: longest}
models:
  resnet1: {features: resnet1}
  resnet4: {features: resnet4}
  multihot: {features: multihot}
  bert_shortest: {features: bert_shortest}
  bert_longest: {features: bert_longest}
  joint: {features: [resnet1, multihot]}
surface: {space: fsaverage5}
analyses:
  regions: [wang, yeo]
  comparisons: [[bert_longest, resnet1], [joint, multihot]]
  partition: joint
  series: {captions: [bert_shortest, bert_longest]}
  atlas: {model: multihot, fdr: 0.01}
