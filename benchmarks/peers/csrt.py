"""OpenCV's CSRT. It is only in the contrib wheel, which cannot share an environment with plain OpenCV.

csrt.py CLIP.npz              prints the milliseconds of CPU a frame
csrt.py VIDEO MASK OUT.mp4    draws the boxes on the video
"""

import sys
import time

import cv2
import numpy as np


def started(frame: np.ndarray, labels: np.ndarray) -> list:
    trackers = {label: cv2.TrackerCSRT.create() for label in np.unique(labels[labels > 0])}
    for label, tracker in trackers.items():
        tracker.init(frame, cv2.boundingRect((labels == label).view(np.uint8)))
    return list(trackers.values())


def print_time(path: str) -> None:
    cv2.setNumThreads(1)
    clip = np.load(path)
    first, *frames = clip["frames"]
    trackers, start = started(first, clip["labels"]), time.process_time()
    for frame in frames:
        for tracker in trackers:
            tracker.update(frame)
    print(1000 * (time.process_time() - start) / len(frames))


def draw_boxes(path: str, mask: str, out: str) -> None:
    video = cv2.VideoCapture(path)
    frame = video.read()[1]
    trackers = started(frame, cv2.imread(mask) @ np.array([1, 1 << 8, 1 << 16]))
    writer = cv2.VideoWriter(out, cv2.VideoWriter.fourcc(*"mp4v"), 30, frame.shape[1::-1])
    while (frame := video.read()[1]) is not None:
        for box in [tracker.update(frame)[1] for tracker in trackers]:
            cv2.rectangle(frame, box, (0, 0, 255), 2)
        writer.write(frame)
    writer.release()


(print_time if len(sys.argv) == 2 else draw_boxes)(*sys.argv[1:])
