"""Where the object has gone since the last frame: the Kalman predictor and optical flow."""
