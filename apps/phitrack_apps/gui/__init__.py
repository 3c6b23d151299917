"""The desktop windows: `editor` and `live`, built from the shared `widgets`. Only this package imports Qt."""

import os

# pyqtgraph would otherwise prefer PyQt where both bindings are installed.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
