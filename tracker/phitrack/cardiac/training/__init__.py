"""Training the heart network. Only `fitting` needs PyTorch."""
