"""Controls above a chart, derived from declared parameters."""

import html
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display

from gpulab.experiments import parameters as declared
from gpulab.experiments import progress
from gpulab.ui import rendering

_QUIET_SECONDS = 1.0  # a cell that ends sooner needs no progress bar


class Explorer:
    """Recomputes a table whenever a control changes, and redraws its chart.

    `table` and `chart` are the ones on show, `values` the parameters that gave them, and
    `controls` maps each parameter's name to its widget. After a failure `error` holds the
    exception, and `table` and `chart` are None.

    A change runs in the background, so that the controls stay alive. A later change or `stop`
    ends the run before it, and `wait` blocks until the chart is up to date.
    """

    def __init__(
        self,
        parameters: Sequence[declared.Parameter],
        compute: Callable[[dict[str, Any]], pd.DataFrame],
        draw: Callable[[pd.DataFrame, dict[str, Any]], Any],
        values: Mapping[str, object] | None = None,
        controls: Sequence[str] | None = None,
    ) -> None:
        self._compute, self._draw = compute, draw
        self.values: dict[str, Any] = declared.complete(parameters, values or {})
        if isinstance(controls, str):
            controls = [controls]
        shown = list(self.values) if controls is None else controls
        self.controls = {
            name: _control(declared.named(parameters, name), self.values[name]) for name in shown
        }
        self._initial = dict(self.values)
        self._status = _Status(self.stop)
        self._views: list[DisplayHandle] = []
        self._lock = threading.Lock()
        self._wanted: dict[str, Any] | None = None  # the values of the last change, until shown
        self._worker: threading.Thread | None = None

        # The first run is an ordinary call, so that a broken notebook stops here.
        with progress_in_cell():
            self.table: pd.DataFrame | None = compute(self.values)
        self.chart: Any = draw(self.table, self.values)
        self.error: BaseException | None = None
        for control in self.controls.values():
            control.observe(self._changed, "value")

    def wait(self) -> "Explorer":
        while worker := self._worker:
            worker.join()
        return self

    def stop(self) -> None:
        """End the run in progress, and keep the chart from before it."""
        with self._lock:
            if self._wanted is not None:
                self._wanted = None
                self._status.say("Stopped: the chart shows the earlier settings.")

    def _ipython_display_(self) -> None:
        layout = widgets.Layout(flex_flow="row wrap")
        display(
            widgets.VBox([widgets.Box([*self.controls.values()], layout=layout), self._status.box])
        )
        # The chart is an ordinary output, outside the widgets, so that static viewers show it.
        view = DisplayHandle()
        output = _failure(self.error) if self.error else rendering.with_image(_spec(self.chart))
        view.display(output, raw=True)
        self._views.append(view)

    def _changed(self, _change: object) -> None:
        chosen = {name: control.value for name, control in self.controls.items()}
        values = self._initial | {name: v for name, v in chosen.items() if v is not _OWN}
        with self._lock:
            self._wanted = values
            self._status.start()
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, daemon=True)
                self._worker.start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if (values := self._wanted) is None:
                    self._worker = None
                    return
            self._run(values)

    def _run(self, values: dict[str, Any]) -> None:
        def listen(share: float) -> None:
            if self._wanted is not values:
                raise progress.Stopped
            self._status.bar.value = share

        try:
            with progress.listening(listen):
                table = self._compute(values)
                progress.checkpoint()
            chart, error = self._draw(table, values), None
            output = rendering.live(_spec(chart))
        except BaseException as caught:  # else it lands in a log that nobody reads
            table, chart, error, output = None, None, caught, _failure(caught)
        with self._lock:
            if self._wanted is values:
                self._wanted = None
                self.values, self.table, self.chart, self.error = values, table, chart, error
                for view in self._views:
                    view.update(output, raw=True)
                self._status.say("")


class _Status:
    """A line below the controls. It keeps its height, so that the chart does not jump."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self.bar = widgets.FloatProgress(max=1, description="Running")
        self._button = widgets.Button(description="Stop", layout=widgets.Layout(width="70px"))
        self._button.on_click(lambda _: stop())
        self._text = widgets.Label()
        self.box = widgets.HBox(
            [self._text, self.bar, self._button], layout=widgets.Layout(height="34px")
        )
        self.say("")

    def start(self) -> None:
        self._text.value, self.bar.value = "", 0
        self.bar.layout.visibility = self._button.layout.visibility = "visible"

    def say(self, text: str) -> None:
        self._text.value = text
        self.bar.layout.visibility = self._button.layout.visibility = "hidden"


@contextmanager
def progress_in_cell() -> Iterator[None]:
    """Show the progress of a long call in the running cell. Jupyter's own button stops it."""
    handle, shown, start = DisplayHandle(), None, time.monotonic()
    in_notebook = hasattr(get_ipython(), "kernel")

    def listen(share: float) -> None:
        nonlocal shown
        percent = int(100 * share)
        if in_notebook and percent != shown and time.monotonic() - start > _QUIET_SECONDS:
            bar = {"text/html": f'Running <progress max="100" value="{percent}"></progress>'}
            (handle.display if shown is None else handle.update)(bar, raw=True)
            shown = percent

    try:
        with progress.listening(listen):
            yield
    finally:
        if shown is not None:
            handle.update(rendering.NOTHING, raw=True)


def _spec(chart: Any) -> dict[str, Any]:
    # Validating against the schema would take longer than most experiments.
    return dict(chart.to_dict(validate=False))


def _failure(error: BaseException) -> dict[str, Any]:
    message = f"{type(error).__name__}: {error}"
    style = "background:#fdd;color:#222;padding:8px;white-space:pre-wrap"
    return {
        "text/plain": message,
        "text/html": f'<pre role="alert" style="{style}">{html.escape(message)}</pre>',
    }


_OWN = object()  # stands for the user's own data, which a dropdown could not compare


def _control(parameter: declared.Parameter, value: Any) -> Any:
    look = {
        "description": parameter.label,
        "style": {"description_width": "140px"},
        "layout": widgets.Layout(width="380px"),
    }
    if isinstance(parameter, declared.Number):
        stops = [(f"{stop:,}", stop) for stop in sorted({*parameter.stops, value})]
        return widgets.SelectionSlider(options=stops, value=value, continuous_update=False, **look)
    if isinstance(value, bool):
        return widgets.Checkbox(value=value, **look)
    options: list[tuple[str, object]] = [(str(option), option) for option in parameter.options]
    if not isinstance(value, str):
        options.append((str(declared.describe(value)), _OWN))
        value = _OWN
    return widgets.Dropdown(options=options, value=value, **look)
