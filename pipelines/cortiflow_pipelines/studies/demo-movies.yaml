# Simulated data: three people watch a generated film. Some parcels follow its sound, some its motion, some its words.
name: simulated-movies
dataset: {kind: arrays, root: data, tr: 1.5, parcels: data/atlas.nii.gz}
features:
  sound: {kind: spectrogram, bands: 16}
  motion: {kind: motion_energy, size: [36, 64], spatial_frequencies: [2, 4]}
  words: {kind: array, path: data/words.tsv}
models:
  sound: {features: sound}
  motion: {features: motion}
  words: {features: words}
  joint: {features: [sound, motion, words]}
analyses:
  comparisons: [[sound, motion]]
  partition: joint
