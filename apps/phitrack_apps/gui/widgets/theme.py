"""The colours and the style sheet."""

from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QDir
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

STAGE = "#0e1014"
PANEL = "#191c22"
RAISED = "#262a33"
LINE = "#323743"
TEXT = "#e4e7ec"
MUTED = "#939bab"
FAINT = "#5a6170"
ACCENT = "#3d8bfd"
GOOD = "#3ecf8e"
WARNING = "#f5b544"
BAD = "#f2555a"
SERIES = ("#5aa9ff", "#ffa94d", "#3ecf8e")

STYLE = f"""
QWidget {{ font-size: 12px; }}
QMenuBar {{ background: {PANEL}; padding: 2px 4px; }}
QMenuBar::item {{ padding: 4px 9px; border-radius: 4px; }}
QMenuBar::item:selected, QMenu::item:selected {{ background: {LINE}; }}
QMenu {{ background: {RAISED}; border: 1px solid {LINE}; padding: 4px; }}
QMenu::item {{ padding: 5px 22px 5px 12px; border-radius: 4px; }}
QMenu::item:disabled {{ color: {FAINT}; }}
QMenu::separator {{ height: 1px; background: {LINE}; margin: 4px 6px; }}
QToolBar {{ background: {PANEL}; border: none; border-bottom: 1px solid {LINE}; padding: 4px 8px; spacing: 3px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 6px; padding: 5px 6px; }}
QToolButton:hover {{ background: {RAISED}; }}
QToolButton:checked {{ background: #1d3557; border-color: {ACCENT}; }}
QToolButton:disabled {{ color: {FAINT}; }}
QToolButton::menu-indicator {{ image: none; }}
QPushButton, QToolButton[kind="button"] {{
    background: {RAISED}; border: 1px solid {LINE}; border-radius: 6px; padding: 5px 10px; }}
QPushButton:hover, QToolButton[kind="button"]:hover {{ background: {LINE}; }}
QPushButton:default, QToolButton[kind="primary"] {{ background: {ACCENT}; color: white; padding: 5px 14px; }}
QToolButton[kind="primary"]:hover {{ background: #5a9dfd; }}
QToolButton[kind="record"]:checked {{ background: #4a1d22; border-color: {BAD}; }}
QLineEdit {{ background: {STAGE}; border: 1px solid {LINE}; border-radius: 4px; padding: 4px; }}
QComboBox, QSpinBox {{ background: {RAISED}; border: 1px solid {LINE}; border-radius: 5px; padding: 4px 8px; }}
QComboBox::drop-down {{ border: none; width: 22px; }}
QComboBox::down-arrow {{ image: url(widgets:chevron.svg); width: 12px; height: 12px; }}
QCheckBox {{ spacing: 8px; }}
QCheckBox::indicator {{ width: 14px; height: 14px; border: 1px solid {FAINT}; border-radius: 4px; }}
QCheckBox::indicator:checked {{ background: {ACCENT}; border-color: {ACCENT}; image: url(widgets:tick.svg); }}
QScrollBar:vertical {{ background: {PANEL}; width: 8px; }}
QScrollBar::handle:vertical {{ background: {LINE}; border-radius: 4px; min-height: 30px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QSlider {{ min-height: 18px; }}
QSlider::groove:horizontal {{ height: 4px; background: {LINE}; border-radius: 2px; }}
QSlider::handle:horizontal {{ width: 12px; margin: -4px 0; border-radius: 6px; background: {TEXT}; }}
QTreeWidget {{ background: {STAGE}; border: 1px solid {LINE}; border-radius: 6px; padding: 3px; outline: none; }}
QTreeWidget::item {{ height: 20px; }}
QTreeWidget::item:selected {{ background: #1d3557; color: {TEXT}; }}
QProgressBar {{ background: {LINE}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QStatusBar {{ border-top: 1px solid {LINE}; color: {MUTED}; }}
QStatusBar::item {{ border: none; }}
QScrollArea[kind="sidebar"] {{ border: none; border-left: 1px solid {LINE}; }}
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {LINE}; padding: 4px; }}
QLabel[kind="heading"] {{ color: {MUTED}; font-size: 10px; font-weight: bold; letter-spacing: 1px; }}
QLabel[kind="muted"] {{ color: {MUTED}; }}
QLabel[kind="warning"] {{ color: {WARNING}; }}
QSplitter::handle {{ background: {LINE}; height: 3px; }}
QLabel[kind="figure"] {{ font-size: 17px; font-weight: bold; }}
QLabel[kind="title"] {{ font-size: 26px; font-weight: bold; }}
"""


def apply_theme(app: QApplication) -> None:
    """Give `app` the palette and the style sheet."""
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    for colour, roles in {
        TEXT: (role.WindowText, role.Text, role.ButtonText, role.HighlightedText),
        LINE: (role.Base,),
        ACCENT: (role.Highlight, role.Accent, role.Link),
        MUTED: (role.PlaceholderText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(FAINT))
    QDir.setSearchPaths("widgets", [str(Path(__file__).parent)])
    app.setStyle("Fusion")
    app.setPalette(palette)
    app.setStyleSheet(STYLE)
    pg.setConfigOptions(background=PANEL, foreground=MUTED, antialias=True)


def tint(colour: str, opacity: float) -> QColor:
    """`colour` at this `opacity`."""
    tinted = QColor(colour)
    tinted.setAlphaF(opacity)
    return tinted
