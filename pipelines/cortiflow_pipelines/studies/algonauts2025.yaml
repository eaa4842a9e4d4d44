# Sound, picture and text for the Algonauts 2025 challenge. `cortiflow export` then writes the submissions.
name: algonauts2025
dataset:
  kind: algonauts2025
  root: algonauts_2025.competitors
  test: [life]  # It was shown twice, so it has noise ceilings. All other films are for training.
features:
  sound: {kind: audio, model: openai/whisper-tiny}
  picture: {kind: vision, model: facebook/dinov2-small, fps: 2}
  text: {kind: language_model, model: openai-community/gpt2}
models:
  joint: {features: [sound, picture, text], delays: [2, 3, 4, 5, 6]}
