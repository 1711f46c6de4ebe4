"""The names of the metrics, as they stand in metrics.csv."""

AREAS = "roc_auc", "average_precision"
QUALITY = "accuracy", "precision", "recall", "f1", "macro_f1", *AREAS
ALARM = "alarm_accuracy", "alarm_recall", "alarm_false_positive_rate"
NEW = "new_attack_recall", "new_attack_roc_auc"
