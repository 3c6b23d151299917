"""The live window: its menus and layout, and what it tells the user."""

import gc
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow, QToolButton

from phitrack.live import Feed, LiveSession, Update
from phitrack.live.cameras import DEFAULT_SIZE, CameraFeed
from phitrack_apps.gui.live.link import Link
from phitrack_apps.gui.live.monitor import Gauges, History
from phitrack_apps.gui.live.objects import LiveObjects
from phitrack_apps.gui.live.sources import SourceMenu
from phitrack_apps.gui.live.view import LiveView
from phitrack_apps.gui.widgets.controls import (
    add_action,
    add_toolbar,
    button,
    checkbox,
    column,
    heading,
    label,
    panel,
    row,
    sidebar,
)
from phitrack_apps.gui.widgets.gestures import BoxGesture
from phitrack_apps.gui.widgets.icons import icon
from phitrack_apps.gui.widgets.messages import describe
from phitrack_apps.gui.widgets.shortcuts import add_help_menu
from phitrack_apps.gui.widgets.theme import BAD, GOOD, TEXT, WARNING

PANEL_PERIOD_MS = 125
NEWS_S = 4.0


class LiveWindow(QMainWindow):
    """Shows a `session`.

    `new_session` is called when the user picks another source, and a camera is then asked for `size`. Each recording is
    a new folder in `recordings`.
    """

    drawn = Signal(object)  # an update, once it has been painted

    def __init__(
        self,
        session: LiveSession,
        new_session: Callable[[Feed], LiveSession],
        recordings: Path = Path(),
        size: tuple[int, int] = DEFAULT_SIZE,
    ) -> None:
        super().__init__()
        self.resize(1320, 820)
        self._recordings = recordings
        self.update_shown: Update | None = None
        self._news, self._news_until, self._failure = "", 0.0, ""
        sources = SourceMenu(self, size)
        self.menuBar().addMenu(sources)
        objects, track, view = map(self.menuBar().addMenu, ("&Object", "&Track", "&View"))
        self.objects, self.canvas = LiveObjects(session, objects), LiveView(view)
        self.gauges, self.history = Gauges(), History()
        self.prior = add_action(track, "Shape prior", self._configure, "P", checked=session.prior)
        self.kalman = add_action(track, "Kalman predictor", self._configure, "K", checked=session.kalman)
        track.addSeparator()
        self.record = add_action(track, "Record", self._toggle_recording, "R", picture="record", checked=False)
        add_help_menu(self)
        self._lay_out(sources)

        self._box = BoxGesture(self.objects.take_box, self.objects.take_click)
        self.canvas.backdrop_chosen.connect(self._configure)
        self.canvas.pressed.connect(lambda: self.session.capture.hold(True))  # a file stands still to be boxed
        self.canvas.released.connect(lambda: self.session.capture.hold(False))
        sources.chosen.connect(lambda feed: self._switch(new_session(feed)))
        self._panels = QTimer(self, interval=PANEL_PERIOD_MS)
        self._panels.timeout.connect(self._refresh_panels)
        self._panels.start()
        self._start(session)

    def closeEvent(self, _event: QCloseEvent) -> None:
        self.hide()  # completing a long recording takes a while
        self._panels.stop()
        self._link.close()

    def _lay_out(self, sources: SourceMenu) -> None:
        canvas, objects = self.canvas, self.objects
        self._source = button(sources.menuAction(), "button")
        add_toolbar(
            self,
            self._source,
            button(objects.redraw),
            button(objects.teach),
            button(canvas.mirrored),
            None,
            label("Background ", "muted"),
            *map(button, canvas.backdrops.actions()),
            None,
            button(self.record, "record"),
        )
        tracking = column(heading("Tracking"), checkbox(self.prior), checkbox(self.kalman))
        overlays = column(heading("Show"), *map(checkbox, (canvas.contour, canvas.projection, canvas.prediction)))
        side = sidebar(self.gauges, objects, tracking, overlays)
        self.setCentralWidget(panel(row(column(canvas, self.history, spacing=0), side, spacing=0)))
        self._source.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.statusBar().setSizeGripEnabled(False)
        self._no_network = label("Tracking without the network: its weights are unavailable", "muted")
        self.statusBar().addPermanentWidget(self._no_network)

    def _start(self, session: LiveSession) -> None:
        self.session, self.update_shown, self._failure = session, None, ""
        feed = session.capture.feed
        self.setWindowTitle(f"{feed.name} – phitrack live")
        self._source.setText(feed.name.replace("&", "&&"))
        self._source.setIcon(icon("film" if feed.finite else "camera"))
        self._source.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        if isinstance(feed, CameraFeed) != self.canvas.mirrored.isChecked():
            self.canvas.mirrored.trigger()  # people expect their own picture to behave as a mirror
        self.objects.follow(session)
        self.gauges.reset()
        self.history.clear()
        self._configure()
        self._link = Link(session, self)
        self._link.updated.connect(self._show_update)
        self._link.said.connect(self._tell)
        self._link.failed.connect(self._fail)
        self._link.start()
        self._refresh_panels()

    def _switch(self, session: LiveSession) -> None:
        self._link.close()
        self._link.deleteLater()
        self.canvas.clear()
        self._start(session)

    def _configure(self) -> None:
        self.session.backdrop = self.canvas.backdrop
        self.session.prior, self.session.kalman = self.prior.isChecked(), self.kalman.isChecked()

    def _toggle_recording(self) -> None:
        if self.session.recording:
            self.session.stop_recording()
        else:
            self.session.record(self._recordings / f"live-{datetime.now():%Y-%m-%d-%H%M%S}")

    def _show_update(self, update: Update) -> None:
        self.update_shown = update
        self.objects.note(update)
        self.canvas.show_update(update, self.objects.selected)
        self.canvas.viewport().repaint()  # now, ahead of the plots
        self.gauges.note_drawn(update)
        self.drawn.emit(update)
        self.history.add(update.shot.time, self.objects.selected, update.results.get(self.objects.selected or 0))
        self.history.draw_next()

    def _tell(self, text: str) -> None:
        self.statusBar().showMessage(text)
        self._news, self._news_until = text, time.monotonic() + NEWS_S

    def _fail(self, error: Exception) -> None:
        self._failure = describe(error)

    def _refresh_panels(self) -> None:
        session = self.session
        if (self.canvas.gesture is None) == session.ready:
            self.canvas.use(self._box if session.ready else None)
            gc.freeze()  # a full collection over the loaded libraries would stop the picture for 0.1 s
        if session.capture.problem or self._failure:
            self.gauges.note_silence()
        self.objects.refresh()
        self._no_network.setVisible(session.loader.network_missing)
        seconds = int(session.recording.seconds) if session.recording else None
        self.record.setChecked(seconds is not None)
        self.record.setIconText("Record" if seconds is None else f"Recording {seconds // 60}:{seconds % 60:02}")
        self.canvas.show_notice(*self._notice())

    def _notice(self) -> tuple[str, str]:
        session, update = self.session, self.update_shown
        if problem := self._failure or session.capture.problem:
            return problem, WARNING
        if (downloaded := session.loader.downloaded) is not None:
            return f"Downloading the network's weights, once… {downloaded:.0%}", TEXT
        if update is None:
            return f"Opening {session.capture.feed.name}…", TEXT
        if not session.ready:
            return "Getting ready… The first start takes a few seconds.", TEXT
        if self.objects.redraw.isChecked():
            return f"Click Object {self.objects.selected}, or drag a new box round it", TEXT
        if collector := session.collector:
            watching = f"Learning the shape: move it as it will move… {collector.progress:.0%}"
            return watching if collector.progress < 1 else "Building the model…", GOOD
        if lost := [f"Object {label}" for label, result in update.results.items() if result.status == "lost"]:
            return f"Lost: {', '.join(lost)}. Bring it back into view, or press D to redraw it.", BAD
        if time.monotonic() < self._news_until:
            return self._news, TEXT
        return "" if session.labels else "Click a hand, a face or a mug, or drag a box round it", TEXT
