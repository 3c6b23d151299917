"""The live objects: adding, redrawing and removing them, and teaching one its shape."""

from PySide6.QtWidgets import QMenu, QWidget

from phitrack.geometry import Box
from phitrack.live import LiveSession, Update
from phitrack_apps.gui.live.view import object_colour
from phitrack_apps.gui.widgets.controls import add_action, button, column, heading, label, row
from phitrack_apps.gui.widgets.model_view import ModelView, save_model
from phitrack_apps.gui.widgets.object_list import ObjectList
from phitrack_apps.gui.widgets.overlays import encloses


class LiveObjects(QWidget):
    """The list of a `session`'s objects and the selected one's model, with their actions in `menu`."""

    def __init__(self, session: LiveSession, menu: QMenu) -> None:
        super().__init__()
        self.session = session
        self.selected: int | None = None
        self._update: Update | None = None
        self.redraw = add_action(
            menu, "Redraw with the next click or box", lambda: None, "D", picture="box", short="Redraw", checked=False
        )
        self.remove = add_action(menu, "Remove", self._remove, "Del", "Backspace", picture="remove")
        add_action(menu, "Next object", self._select_next, "N")
        menu.addSeparator()
        self.teach = add_action(menu, "Teach it this shape", self._teach, "T", picture="teach", short="Teach shape")
        self._save = add_action(
            menu, "Save the shape model…", lambda: save_model(self, self.model.model), "Ctrl+S", picture="save"
        )
        self.list = ObjectList(editable=False)
        self.list.chosen.connect(self._select)
        self.model = ModelView("Press T and move the object for a few seconds to teach its shape.")
        self.model.setFixedHeight(130)
        self._modes = label(kind="muted")
        objects = column(row(heading("Objects"), None, button(self.remove, text=False)), self.list, spacing=2)
        shape = column(
            row(heading("Shape model"), None, self._modes, button(self._save, text=False)), self.model, spacing=2
        )
        self.setLayout(column(objects, shape, spacing=12))
        self.follow(session)

    def follow(self, session: LiveSession) -> None:
        """Show another `session`."""
        self.session, self.selected, self._update = session, None, None
        self.refresh()

    def take_box(self, box: Box | tuple[float, float]) -> None:
        """A `box` or a point adds an object, unless the user asked to redraw the selected one."""
        if self.redraw.isChecked() and self.selected is not None:
            self.session.redraw(self.selected, box)
        else:
            self.selected = self.session.add(box)
        self.redraw.setChecked(False)

    def take_click(self, point: tuple[float, float]) -> None:
        """A click on an object selects it. At any other `point` of the picture, it starts one."""
        results = self._update.results if self._update and not self.redraw.isChecked() else {}
        if under := [object_id for object_id, result in results.items() if encloses(result.contours, point)]:
            self._select(under[-1])
        elif self._update and all(
            0 <= at + 0.5 < side for at, side in zip(point, self._update.image.shape[1::-1], strict=True)
        ):
            self.take_box(point)

    def note(self, update: Update) -> None:
        """Keep the newest `update`, for the next `refresh`."""
        self._update = update
        if self.selected not in self.session.labels:
            self.selected = max(self.session.labels, default=None)

    def refresh(self) -> None:
        """Redraw the list and the model."""
        results, rows = self._update.results if self._update else {}, {}
        for object_id in self.session.labels:
            status = results[object_id].status if object_id in results else "finding its edge"
            rows[object_id] = (object_colour(object_id), f"Object {object_id}", status.replace("keyframe", "tracked"))
        self.list.show_objects(rows, self.selected)
        result = results.get(self.selected or 0)
        model = self.session.model_of(self.selected) if self.selected else None
        fits = result is not None and model is not None and len(result.coefficients) == len(model.modes)
        self.model.show_model(
            model, result.coefficients if result and fits else None, object_colour(self.selected or 1)
        )
        self._modes.setText("" if model is None else f"modes: {len(model.modes)}")
        self._save.setEnabled(model is not None)
        self.teach.setEnabled(result is not None and self.session.collector is None)
        for action in (self.redraw, self.remove):
            action.setEnabled(self.selected is not None)

    def _select(self, object_id: int) -> None:
        self.selected = object_id
        self.refresh()

    def _select_next(self) -> None:
        if labels := self.session.labels:
            self._select(next((each for each in labels if each > (self.selected or 0)), labels[0]))

    def _remove(self) -> None:
        if self.selected is not None:
            self.session.remove(self.selected)
            self.selected = max(self.session.labels, default=None)
            self.refresh()

    def _teach(self) -> None:
        if self.selected is not None:
            self.session.teach(self.selected)
