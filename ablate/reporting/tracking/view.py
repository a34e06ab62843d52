"""The saved view in which MLflow's UI sets the cells side by side."""

import json

from ablate.runner.manifest import Manifest

_VIEW = "cells"
_COLUMNS = ("rhae", "rhae_low", "rhae_high", "output_tokens", "usd", "compactions", "truncations", "unscored")
_CHARTS = {
    "rhae": "Mean RHAE",
    "output_tokens": "Output tokens per episode",
    "usd": "Dollars per episode",
    "turns_in_view": "Turns in view",
}


def view_link(base_url: str, experiment_id: str) -> str:
    page = f"{base_url.rstrip('/')}/#/experiments/{experiment_id}/runs"
    return f"{page}?workflowType=machine_learning&viewStateShareKey={_VIEW}"


def view_tags(manifest: Manifest, simulated: bool) -> dict[str, str]:
    mark = " (simulated)" if simulated else ""
    charts = [
        {"type": "BAR", "metricKey": metric, "displayName": title + mark} for metric, title in _CHARTS.items()
    ]
    view = {
        "searchFilter": "tags.kind = 'cell'",
        "orderByKey": "attributes.run_name",
        "orderByAsc": True,
        "selectedColumns": [
            *(f"params.`{factor}`" for factor in manifest.factors),
            *(f"metrics.`{metric}`" for metric in _COLUMNS),
        ],
        "runsHiddenMode": "SHOW_ALL",
        "compareRunSections": [{"uuid": _VIEW, "name": "Cells", "display": True, "isReordered": True}],
        "compareRunCharts": [
            {**chart, "uuid": f"{_VIEW}-{index}", "metricSectionId": _VIEW}
            for index, chart in enumerate(charts)
        ],
    }
    return {
        # Otherwise the UI opens on its pages for traces, which are empty.
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{_VIEW}": json.dumps(view),
    }
