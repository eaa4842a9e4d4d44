"""The Natural Scenes Dataset (Allen et al., 2022), and the part of it that the Algonauts 2023 challenge gave out."""
