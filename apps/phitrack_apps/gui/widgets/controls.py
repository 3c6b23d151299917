"""Short ways to build actions, labels and panels that look alike in both windows."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMainWindow,
    QMenu,
    QProgressBar,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from phitrack_apps.gui.widgets.icons import icon
from phitrack_apps.gui.widgets.messages import reporting

Part = QWidget | QLayout | None  # None stretches
TOOLBAR_HEIGHT = 34  # fixed, so that a tool's options never move the picture


def add_action(
    menu: QMenu,
    text: str,
    run: Callable[[], object],
    *keys: str,
    picture: str | None = None,
    short: str | None = None,
    checked: bool | None = None,
) -> QAction:
    """An entry of `menu` with this `text`, shortcut `keys` and `picture`, which calls `run`.

    `short` labels its button; with `checked` it is a switch.
    """
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys])
    shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(f"{action.iconText()} ({shortcut})" if keys else action.iconText())
    action.setIconVisibleInMenu(False)
    if picture:
        action.setIcon(icon(picture))
    action.setIconText(short or text.rstrip("…"))
    if checked is not None:
        action.setCheckable(True)
        action.setChecked(checked)

    def trigger() -> None:
        with reporting(menu.parentWidget()):
            run()

    action.triggered.connect(trigger)
    return action


def label(text: str = "", kind: str = "", wrap: bool = False) -> QLabel:
    """A label of a style `kind` that may `wrap`. It never reads its `text` as markup, so users' names are safe."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("kind", kind)
    widget.setWordWrap(wrap)
    return widget


def button(action: QAction, kind: str = "", text: bool = True) -> QToolButton:
    """A button of a style `kind` for `action`, with or without its `text`."""
    widget = QToolButton()
    widget.setDefaultAction(action)
    widget.setProperty("kind", kind)
    widget.setIconSize(QSize(18, 18))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if text:
        styles = Qt.ToolButtonStyle
        widget.setToolButtonStyle(styles.ToolButtonTextBesideIcon if action.icon() else styles.ToolButtonTextOnly)
    return widget


def checkbox(action: QAction) -> QCheckBox:
    """A second face for the switch `action` of a menu."""
    widget = QCheckBox(action.iconText())
    widget.setChecked(action.isChecked())
    widget.setToolTip(action.toolTip())
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(lambda: action.trigger())
    action.toggled.connect(widget.setChecked)
    return widget


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the sidebar must not change a setting on the way


class _Chooser(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def slider(low: int, high: int, value: int = 0) -> QSlider:
    """A slider from `low` to `high`, set to `value`."""
    widget = _Slider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def progress_bar() -> QProgressBar:
    """Hidden until there is work to show."""
    widget = QProgressBar(textVisible=False)
    widget.hide()
    return widget


def chooser(*items: str) -> QComboBox:
    """A drop-down list of `items`."""
    widget = _Chooser()
    widget.addItems(items)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def row(*parts: Part, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    """`parts` side by side, `spacing` apart, within a `margin`."""
    return _fill(QHBoxLayout(), parts, spacing, margin)


def column(*parts: Part, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    """`parts` one under the other, `spacing` apart, within a `margin`."""
    return _fill(QVBoxLayout(), parts, spacing, margin)


def _fill(layout: QBoxLayout, parts: tuple[Part, ...], spacing: int, margin: int) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def panel(layout: QLayout) -> QWidget:
    """A widget that holds `layout`."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def heading(text: str) -> QLabel:
    """A section's title, `text`."""
    return label(text.upper(), "heading")


def sidebar(*sections: Part) -> QScrollArea:
    """A scrolling column of `sections`, of a fixed width."""
    area = QScrollArea()
    area.setProperty("kind", "sidebar")
    area.setWidget(panel(column(*sections, None, spacing=18, margin=12)))
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setFixedWidth(300)
    return area


def add_toolbar(window: QMainWindow, *parts: Part) -> None:
    """Give `window` a toolbar of `parts`."""
    bar = window.addToolBar("Tools")
    bar.setMovable(False)
    bar.toggleViewAction().setVisible(False)
    content = panel(row(*parts, spacing=3))
    content.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    content.setFixedHeight(TOOLBAR_HEIGHT)
    bar.addWidget(content)


class Figure(QWidget):
    """A large number over its `caption`."""

    def __init__(self, caption: str) -> None:
        super().__init__()
        self.value, self.caption = label("–", "figure"), label(caption, "muted")
        self.setLayout(column(self.value, self.caption, spacing=0))

    def set(self, value: float | None, form: str) -> None:
        """Show `value` in the format `form`, or a dash."""
        self.value.setText("–" if value is None else form.format(value))
