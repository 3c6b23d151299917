"""Both ventricles of a short-axis MR stack: find the heart, decide base and apex, and fit the contours."""
