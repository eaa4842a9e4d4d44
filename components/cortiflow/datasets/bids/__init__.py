"""Raw BIDS events with fMRIPrep's derivatives."""
