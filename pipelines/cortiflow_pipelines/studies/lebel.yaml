# Visconti di Oleggio Castello et al. (2025), individual differences in semantic tuning, on OpenNeuro ds003020.
# It reads the public bucket as it is. To use a download, change `root`.
name: ds003020
dataset:
  kind: lebel
  root: s3://openneuro.org/ds003020?anonymous=true
  subjects: [UTS01, UTS02, UTS03, UTS05, UTS06, UTS07, UTS08]  # UTS04 lacks a story, and UTS09 the surfaces
features:
  semantic: {kind: word_embedding, source: english1000}
  speech: {kind: speech}
models:
  joint: {features: [semantic, speech], delays: [1, 2, 3, 4, 5]}
surface: {space: native, mesh: fsaverage5}  # for fsaverage itself, set `template` to FreeSurfer's folder of that name
analyses:
  transport: {model: joint, feature: semantic}
