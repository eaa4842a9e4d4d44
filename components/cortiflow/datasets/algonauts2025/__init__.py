"""The Algonauts 2025 challenge: films with sound, and responses in 1,000 parcels."""
