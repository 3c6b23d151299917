"""Line icons, each one SVG path on a grid of 24 by 24."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from phitrack_apps.gui.widgets.theme import FAINT, TEXT


def _circle(x: float, y: float, radius: float) -> str:
    return f"M{x - radius} {y}a{radius} {radius} 0 1 0 {2 * radius} 0a{radius} {radius} 0 1 0 {-2 * radius} 0"


PATHS = {
    "logo": _circle(12, 12, 6.5) + "M14 2.5L10 21.5",
    "box": "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4" + _circle(12, 12, 3.5),
    "inside": _circle(12, 12, 8.5) + "M8 12h8M12 8v8",
    "outside": _circle(12, 12, 8.5) + "M8 12h8",
    "polygon": "M5 9l8-5 7 6-3 10-10-2z" + _circle(5, 9, 1) + _circle(13, 4, 1) + _circle(17, 20, 1),
    "brush": "M20 4l-9.5 8 2 2zM9 14c-4 0-2 4-5 6 4 1 7.5-1 7-4z",
    "eraser": "M14 4l6.5 6.5L11 20H7.5L3 15.5zM8.5 10l6 6M11 20h9",
    "pan": "M12 3v18M3 12h18M9.5 5.5L12 3l2.5 2.5M9.5 18.5L12 21l2.5-2.5M5.5 9.5L3 12l2.5 2.5M18.5 9.5L21 12l-2.5 2.5",
    "lock": "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
    "up": "M12 19V5M6.5 10.5L12 5l5.5 5.5",
    "down": "M12 5v14M6.5 13.5L12 19l5.5-5.5",
    "click": _circle(12, 12, 6) + "M12 2v6M12 16v6M2 12h6M16 12h6",
    "undo": "M8 5L4 9l4 4M4 9h11a5 5 0 0 1 0 10h-4",
    "redo": "M16 5l4 4-4 4M20 9H9a5 5 0 0 0 0 10h4",
    "track": _circle(15, 12, 5.5) + "M2 12h4M4 7h3M4 17h3",
    "review": "M6 21V4M6 5h12l-3 4 3 4H6",
    "export": "M12 15V4M8 8l4-4 4 4M5 14v6h14v-6",
    "open": "M3 6h6l2 2h10v11H3z",
    "film": "M4 5h16v14H4zM10 9l5 3-5 3z",
    "play": "M8 5l11 7-11 7z",
    "pause": "M8.5 5v14M15.5 5v14",
    "stop": "M6.5 6.5h11v11h-11z",
    "previous": "M14.5 6l-6 6 6 6",
    "next": "M9.5 6l6 6-6 6",
    "previous key": "M9 7l-5 5 5 5M16 8l4 4-4 4-4-4z",
    "next key": "M15 7l5 5-5 5M8 8l4 4-4 4-4-4z",
    "add": "M5 12h14M12 5v14",
    "remove": "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
    "colour": "M12 3c4 5 6 8 6 11.5a6 6 0 0 1-12 0C6 11 8 8 12 3z",
    "record": _circle(12, 12, 8.5) + _circle(12, 12, 3) + _circle(12, 12, 1.2),
    "teach": "M10 5l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM19 3v5M16.5 5.5h5",
    "mirror": "M12 3v18M8.5 7v10H3zM15.5 7v10H21z",
    "camera": "M3 7h12v10H3zM15 11l6-3v8l-6-3",
    "save": "M12 4v11M8 11l4 4 4-4M5 14v6h14v-6",
}


def icon(name: str, colour: str = TEXT) -> QIcon:
    """The icon called `name`, in this `colour`."""
    drawn = QIcon(_render(PATHS[name], f'fill="none" stroke="{colour}"'))
    drawn.addPixmap(_render(PATHS[name], f'fill="none" stroke="{FAINT}"'), QIcon.Mode.Disabled)
    return drawn


def swatch(colour: str, locked: bool = False) -> QIcon:
    """A dot in an object's `colour`, or a padlock if it is `locked`. Selection does not tint it."""
    name = QColor(colour).name()
    dot = (
        _render(PATHS["lock"], f'fill="none" stroke="{name}"')
        if locked
        else _render(_circle(12, 12, 8), f'fill="{name}"')
    )
    drawn = QIcon(dot)
    drawn.addPixmap(dot, QIcon.Mode.Selected)
    return drawn


def _render(path: str, paint: str) -> QPixmap:
    svg = f"""<svg viewBox="0 0 24 24">
        <path d="{path}" {paint} stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/></svg>"""
    pixmap = QPixmap(72, 72)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(svg.encode()).render(painter)
    return pixmap
