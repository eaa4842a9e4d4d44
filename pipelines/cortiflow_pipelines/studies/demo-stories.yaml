# Simulated data: four people who listen to stories. Each has a semantic axis of their own, and the last is noisy.
name: simulated-stories
dataset: {kind: bids, root: data, design: continuous, stimulus: story, test_stimuli: lighthouse}
features:
  semantic: {kind: word_embedding, source: data/stimuli/english1000sm.hf5}
  speech: {kind: speech}
models:
  joint: {features: [semantic, speech], delays: [1, 2, 3, 4, 5]}
surface: {space: native, mesh: fsaverage5}
analyses:
  transport:
    model: joint
    feature: semantic
    categories: 6
    participants: data/participants.tsv
