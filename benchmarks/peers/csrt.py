"""Prints the milliseconds of CPU per frame that OpenCV's CSRT takes on a saved clip.

CSRT is only in the contrib wheel, which cannot share an environment with plain OpenCV, so this runs apart.
"""

import sys
import time

import cv2
import numpy as np

cv2.setNumThreads(1)
clip = np.load(sys.argv[1])
first, *frames = clip["frames"]
tracker = cv2.TrackerCSRT.create()
tracker.init(first, cv2.boundingRect(clip["mask"].view(np.uint8)))
start = time.process_time()
for frame in frames:
    tracker.update(frame)
print(1000 * (time.process_time() - start) / len(frames))
