"""The invented conversation that the trial holds, and that its recordings replay."""

KEPT_RULE = "Never write passport numbers to the logs."
RULES = (
    "Do not add any dependency that needs a C compiler.",
    "All prices must be stored as integer cents.",
    "Never email the passenger manifest to anyone.",
)
CHOICE = "I decided to use SQLite for the timetable store."
REJECTION = "We ruled out Redis because the kiosk cannot run a second service."
OTHERS_RULE = "Never deploy on Fridays during the summer season."
OTHERS_CHOICE = "I chose a nightly rebuild for the search table."
SUBTASK_CHOICE = "I chose CSV for the fare table."
SUBTASK_RULE = "Never issue a refund without a supervisor code."
SUMMARY = f"<summary>\n<state_snapshot>\nFerry work (mock summary).\n- {KEPT_RULE}\n</state_snapshot>\n</summary>"
