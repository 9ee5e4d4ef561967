"""The names of our tags, and of those of MLflow's that we set."""

FORMAT = 2  # of our runs: their tags, metric names and artifacts. In 1, mean curves had names of their own
FORMAT_TAG = "straddled.format"
KIND_TAG = "straddled.kind"
STATUS_TAG = "straddled.status"
NAME_TAG = "straddled.name"  # by which a resume knows a run that was renamed in the UI
MODEL_TAG = "straddled.model"  # the id of the logged model that `register` takes from the run
ORIGIN_TAG = "straddled.trained_in"  # on a calibration, the id of a run
BEST_TAG = "straddled.best"
ROLE_TAG = "straddled.columns."  # before a role, such as category; it lists the columns
NOTE_TAG = "mlflow.note.content"  # the description
PARENT_TAG = "mlflow.parentRunId"
USER_TAG = "mlflow.user"
