"""SAM 2.1 tiny's video model (Ravi et al. 2024), at any input side that is a multiple of 64."""
