"""What a study can report, and which part of the pipeline gives it."""

from ncd.methods import BUILTIN

# A task is named after its file in `metrics/`.
DISCOVERY, OPEN_SET, OPEN_WORLD = "discovery", "open_set", "open_world"
TASK_TITLES = {DISCOVERY: "Discovery", OPEN_SET: "Open set", OPEN_WORLD: "Open world"}
TASK_OF_METHOD = {
    **dict.fromkeys(BUILTIN[DISCOVERY], DISCOVERY),
    **dict.fromkeys(BUILTIN[OPEN_SET], OPEN_SET),
    OPEN_WORLD: OPEN_WORLD,
}
METHOD_LISTS = {DISCOVERY: "discovery.methods", OPEN_SET: "open_set.methods"}

MAIN_METRICS = {
    DISCOVERY: ["acr", "acc", "acc_all"],
    OPEN_SET: ["auroc", "f_score", "top1", "labels_per_class"],
    OPEN_WORLD: ["top1", "labels_per_class", "classes_found"],
}
METRICS = {
    DISCOVERY: [*MAIN_METRICS[DISCOVERY], "nmi", "ari", "silhouette"],
    OPEN_SET: [
        *MAIN_METRICS[OPEN_SET],
        *("f_score_rejecting_all", "fpr_at_95_tpr", "oscr", "false_reject_share", "known_accuracy"),
        *("unknown_accuracy", "top1_old", "top1_new", "forgetting", "unknown_labels_per_class"),
    ],
    OPEN_WORLD: MAIN_METRICS[OPEN_WORLD],
}
NOT_SHARES = {"nmi", "ari", "silhouette", "labels_per_class", "unknown_labels_per_class", "classes_found"}
