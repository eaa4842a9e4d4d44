# Zhang et al. (2026), The Semantic Scaffold, on the Natural Scenes Dataset.
# NSD asks you to accept its data agreement first. Change `root` and `coco`, and run.
name: nsd
dataset:
  kind: nsd
  root: s3://natural-scenes-dataset?anonymous=true  # or the folder that holds nsddata and nsddata_betas
  coco: coco  # the folder that COCO's annotations_trainval2017.zip was unzipped in
  subjects: [subj01, subj02, subj05, subj07]  # those who finished all 40 scan sessions
features:
  resnet1: {kind: vision, model: microsoft/resnet-50, layers: 1}
  resnet2: {kind: vision, model: microsoft/resnet-50, layers: 2}
  resnet3: {kind: vision, model: microsoft/resnet-50, layers: 3}
  resnet4: {kind: vision, model: microsoft/resnet-50, layers: 4}
  vit: {kind: vision, model: google/vit-base-patch16-224}
  multihot: {kind: multihot}
  bert: {kind: text, model: google-bert/bert-base-uncased}
  bert_shortest: {kind: text, model: google-bert/bert-base-uncased, captions: shortest}
  bert_median: {kind: text, model: google-bert/bert-base-uncased, captions: median}
  bert_longest: {kind: text, model: google-bert/bert-base-uncased, captions: longest}
  vilt: {kind: vision_text, model: dandelin/vilt-b32-mlm}
  vilt_labels: {kind: vision_text, model: dandelin/vilt-b32-mlm, captions: labels}
  vilt_shortest: {kind: vision_text, model: dandelin/vilt-b32-mlm, captions: shortest}
  vilt_median: {kind: vision_text, model: dandelin/vilt-b32-mlm, captions: median}
  vilt_longest: {kind: vision_text, model: dandelin/vilt-b32-mlm, captions: longest}
models:
  resnet1: {features: resnet1}
  resnet2: {features: resnet2}
  resnet3: {features: resnet3}
  resnet4: {features: resnet4}
  vit: {features: vit}
  multihot: {features: multihot}
  bert: {features: bert}
  bert_shortest: {features: bert_shortest}
  bert_median: {features: bert_median}
  bert_longest: {features: bert_longest}
  vilt: {features: vilt}
  vilt_labels: {features: vilt_labels}
  vilt_shortest: {features: vilt_shortest}
  vilt_median: {features: vilt_median}
  vilt_longest: {features: vilt_longest}
  vit_and_multihot: {features: [vit, multihot]}
analyses:
  regions: [wang, yeo]
  comparisons: [[vilt, bert], [vilt, multihot], [vilt, vit], [vilt, resnet4], [bert, vit], [vit, resnet4]]
  partition: vit_and_multihot
  series:
    bert: [bert_shortest, bert_median, bert_longest, bert]
    vilt: [vilt_labels, vilt_shortest, vilt_median, vilt_longest, vilt]
  atlas: {model: multihot}
