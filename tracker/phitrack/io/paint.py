"""From a picture of painted regions to the regions, whether their edges are hard, soft or JPEG's."""

import cv2
import numpy as np

from phitrack.limits import MAX_OBJECTS

Colour = tuple[int, ...]
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
SAME_COLOUR = 36  # In a soft picture, colours this close in every channel are one paint.
_FLAT = SAME_COLOUR // 3
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def split_two_tone(grey: np.ndarray, lossy: bool, usual: Colour | None) -> tuple[np.ndarray, Colour] | None:
    """The object and the background's colour, if `grey` has only black and white.

    Unlike `split_paint`, it needs no flat areas, which a fine pattern lacks in a `lossy` file. `usual` is as there.
    """
    flat = _FLAT if lossy else 0
    marked: np.ndarray = cv2.threshold(grey, flat, 1, cv2.THRESH_BINARY)[1]
    x, y, width, height = cv2.boundingRect(marked)
    box = np.s_[y : y + height, x : x + width]
    framed = x > 0 and y > 0 and x + width < grey.shape[1] and y + height < grey.shape[0]
    if not width or grey[box].max() < 255 - flat or (not framed and marked.all()):
        return None
    greys = cv2.inRange(grey[box], flat + 1, 254 - flat)
    if _has_body(greys) if lossy else greys.any():
        return None
    background = BLACK if framed else background_of(grey, [WHITE, BLACK], SAME_COLOUR if lossy else 0, usual)
    np.greater(grey[box], 127, out=marked[box].view(bool))
    return marked if background == BLACK else marked ^ 1, background


def split_paint(pixels: np.ndarray, exact: bool, usual: Colour | None) -> tuple[np.ndarray, list[Colour], Colour]:
    """The regions of `pixels` numbered from 1, the colour of each, and that of the background.

    `exact` says that the edges are hard. `usual` is the background of related masks.
    """
    colours = _exact_colours(pixels) if exact else _plateaus(pixels, np.ones(pixels.shape[:2], bool))
    if not colours:
        raise ValueError("it looks like a photograph, not like regions of flat colour")
    background = background_of(pixels, colours, 0 if exact else SAME_COLOUR, usual)
    colours = [colour for colour in colours if colour != background]
    if not exact and not colours:  # A thin or tiny object has no plateau.
        colours = _farthest_colour(pixels, background)
    regions = _exact_regions(pixels, colours) if exact else _unmix(pixels, background, colours)
    inverted = len(colours) == 1 and max(colours[0]) <= SAME_COLOUR < max(background)
    return regions, [WHITE] if inverted else colours, background


def split_layer(pixels: np.ndarray, opaque: np.ndarray) -> tuple[np.ndarray, list[Colour]]:
    """The regions and colours of `pixels` painted on a layer, where it is `opaque`. A cut-out photograph is one."""
    colours = _plateaus(pixels, opaque) if opaque.any() else []
    if len(colours) > 1:
        distances = [_distance(pixels, colour) for colour in colours]
        if np.mean(np.min(distances, axis=0)[opaque] <= 2) > 0.9:
            paints = [colour for colour in colours if max(colour) > SAME_COLOUR]  # Beside other paint, black is none.
            numbers = np.array([paints.index(colour) + 1 if colour in paints else 0 for colour in colours], np.uint8)
            return numbers[np.argmin(distances, axis=0)] * opaque, paints
    flat = len(colours) == 1 and max(colours[0]) > SAME_COLOUR and _distance(pixels, colours[0])[opaque].mean() <= 2
    return opaque.astype(np.uint8), colours if flat else [WHITE]


def _codes(pixels: np.ndarray) -> np.ndarray:
    """One integer per colour, for pixels in a list."""
    wide = pixels.astype(np.int32)
    return wide * 0x010101 if pixels.ndim == 1 else wide[:, 0] << 16 | wide[:, 1] << 8 | wide[:, 2]


def _colour(code: int) -> Colour:
    return tuple(int(code).to_bytes(3))


def _distance(pixels: np.ndarray, colour: Colour) -> np.ndarray:
    """How far each pixel is from a colour, in the channel that differs most."""
    if pixels.ndim == 2:
        return cv2.absdiff(pixels, np.full_like(pixels, colour[0]))
    red, green, blue = (_distance(plane, (value,)) for plane, value in zip(cv2.split(pixels), colour, strict=True))
    return np.maximum(np.maximum(red, green), blue)


def _exact_colours(pixels: np.ndarray) -> list[Colour]:
    """Every colour, found at the start of its runs along the rows."""
    changes = pixels[:, 1:] != pixels[:, :-1]
    rows = changes.reshape(len(pixels), -1).any(axis=1)
    starts = pixels[rows, 1:][changes[rows] if pixels.ndim == 2 else changes[rows].any(axis=2)]
    codes = np.unique(_codes(np.concatenate([pixels[:, 0], starts])))
    if len(codes) > MAX_OBJECTS + 1:
        raise ValueError(f"it has {len(codes)} colours, and the limit is {MAX_OBJECTS} objects")
    return [_colour(code) for code in codes[::-1]]


def _exact_regions(pixels: np.ndarray, colours: list[Colour]) -> np.ndarray:
    regions = np.zeros(pixels.shape[:2], np.uint8)
    for number, colour in enumerate(colours, 1):
        same = pixels == colour[0] if pixels.ndim == 2 else cv2.inRange(pixels, np.array(colour), np.array(colour)) > 0
        regions += same.view(np.uint8) * np.uint8(number)
    return regions


def _plateaus(pixels: np.ndarray, where: np.ndarray) -> list[Colour]:
    """The colours that fill areas, as opposed to those met on the way across an edge. None, in a photograph."""
    spread = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    flat = (_distance(spread, BLACK) <= _FLAT) & where
    if pixels.ndim == 2:
        counts = cv2.calcHist([pixels], [0], flat.view(np.uint8), [256], [0, 256]).ravel().astype(np.int64)
        codes, counts = _codes(np.flatnonzero(counts)), counts[counts > 0]
    else:
        codes, counts = np.unique(_codes(pixels[flat]), return_counts=True)
    values = np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=1)
    colours: list[Colour] = []
    unclaimed, covered = np.ones(len(codes), bool), 0
    while unclaimed.any() and len(colours) < MAX_OBJECTS:
        peak = np.argmax(counts * unclaimed)
        apart = np.abs(values - values[peak]).max(axis=1)
        core, around = counts[apart <= _FLAT].sum(), counts[apart <= SAME_COLOUR].sum()
        # A ramp spreads evenly over the colours around it; a plateau is heaped on one.
        if core >= 9 and core > 0.6 * around and _has_body(_distance(pixels, _colour(codes[peak])) <= _FLAT):
            colours.append(_colour(codes[peak]))
            covered += core
        unclaimed &= apart > SAME_COLOUR
    return sorted(colours, reverse=True) if covered >= 0.4 * np.count_nonzero(where) else []


def _has_body(region: np.ndarray) -> bool:
    """Whether a region is thicker than the fringes that JPEG leaves along an edge."""
    return bool(cv2.erode(region.view(np.uint8), np.ones((5, 5), np.uint8)).any())


def background_of(pixels: np.ndarray, colours: list[Colour], tolerance: int, usual: Colour | None) -> Colour:
    """Black, unless another colour surrounds the picture, as paper does a silhouette."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])[None]
    corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]][None]
    shares = {colour: np.mean(_distance(border, colour) <= tolerance) for colour in colours}
    if usual is not None and shares.get(usual, 0) > 0.02:  # An object may come close and fill most of the frame.
        return usual
    commonest, darkest = max(colours, key=lambda colour: shares[colour]), min(colours, key=max)
    if max(darkest) > tolerance:
        return BLACK if colours == [WHITE] and not tolerance else commonest
    surrounds = shares[commonest] >= 0.75 and np.sum(_distance(corners, commonest) <= tolerance) >= 3
    return commonest if surrounds else darkest


def _farthest_colour(pixels: np.ndarray, background: Colour) -> list[Colour]:
    distance = _distance(pixels, background)
    row, column = np.unravel_index(distance.argmax(), distance.shape)
    return [_colour(_codes(pixels[row, column][None])[0])] if distance.max() > 2 * SAME_COLOUR else []


def _unmix(pixels: np.ndarray, background: Colour, colours: list[Colour]) -> np.ndarray:
    """Read each pixel as a blend of the background and one paint, and keep it where the paint is at least half."""
    regions = np.zeros(pixels.shape[:2], np.uint8)
    marked = _distance(pixels, background) > _FLAT
    offsets = np.atleast_3d(pixels)[marked] - np.array(background, np.float32)
    best, chosen = np.full(len(offsets), np.inf), np.zeros(len(offsets), np.uint8)
    for number, colour in enumerate(colours, 1):
        paint = np.subtract(colour, background, dtype=np.float32)
        share = offsets @ paint / (paint @ paint)
        cost = np.linalg.norm(offsets - share.clip(0, 1)[:, None] * paint, axis=1)
        inside = share >= 0.5
        if len(colours) > 1:
            inside |= (share >= 0.3) & (cost > 0.3 * np.linalg.norm(paint))  # Where two paints meet.
            # The edge of a bright paint passes through darker paints' colours, so nearness to a paint's body counts.
            body = cv2.erode((_distance(pixels, colour) <= SAME_COLOUR).view(np.uint8), _NEIGHBOURS)
            away = cv2.distanceTransform(1 - body, cv2.DIST_L2, 3)[marked]
            cost += 16 * np.minimum(away, 6) + 0.01 * away
        better = cost < best
        best[better], chosen[better] = cost[better], number * inside[better]
    regions[marked] = chosen
    return regions
