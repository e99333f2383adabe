"""Export of a sweep as a table."""

import io

from dman.data.formats.delimited import write_csv
from dman.schemas.evaluation import Sweep


def export_sweep_csv(sweep: Sweep) -> bytes:
    """Return a CSV file with one row for each point. Metrics are proportions from 0 to 1."""
    header = ["setting", "value", "is_current", "aspect_count", "changed_predictions"]
    header += ["accuracy", "macro_f1"]
    rows = [
        [
            point.setting,
            point.value,
            sweep.get_base_values(point.setting) == (point.value,),
            sweep.count,
            point.change_count,
            point.accuracy,
            point.macro_f1,
        ]
        for point in sweep.points
    ]
    if sweep.comprehensiveness:
        header += [f"comprehensiveness{suffix}" for suffix in ("", "_low", "_high", "_count")]
        for row, estimate in zip(rows, sweep.comprehensiveness, strict=True):
            row += [*estimate, sweep.comprehensiveness_count]
    file = io.BytesIO()
    write_csv([header, *rows], file)
    return file.getvalue()
