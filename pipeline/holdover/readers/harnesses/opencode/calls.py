"""What OpenCode's tool calls did, and the user's words in their results."""

from holdover.readers import origin
from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.opencode.records import State
from holdover.readers.recorder import Recorder, clear
from holdover.readers.tools import open_tasks, target_of

ACTIONS = {
    "read": "read",
    **dict.fromkeys(("edit", "write", "multiedit", "patch", "apply_patch"), "edit"),
    **dict.fromkeys(("bash", "shell"), "run"),
    "question": "ask",
    **dict.fromkeys(("todowrite", "plan_exit"), "plan"),
}
_FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback: "


def add_call(recorder: Recorder, tool: str, state: State) -> None:
    # The input of these is still arriving.
    if state.status in ("pending", "streaming"):
        return
    call = recorder.call(tool, state.input, tool)
    arguments = state.input if isinstance(state.input, dict) else {}
    call.target = call.target or target_of(arguments.get("patchText"))
    if state.status not in ("completed", "error"):
        return
    error = state.error if isinstance(state.error, dict) else {"message": state.error}
    output = state.output or text_of(error.get("message"))
    # A command that exits with an error is a completed call.
    failed = state.status == "error" or bool(state.metadata and state.metadata.exit)
    recorder.result(output, tool, failed)
    if state.time and state.time.compacted:
        clear(recorder.session.events[-1:])
    if failed:
        if feedback := _feedback(error.get("type"), output):
            recorder.said("user", feedback, "refusal")
    elif call.action == "plan" and "todos" in arguments:
        call.tasks = open_tasks(arguments["todos"], "content")
    elif call.action == "ask":
        answers = state.metadata.answers if state.metadata else None
        for place, (_, question, options) in enumerate(origin.questions_of(arguments)):
            for reply in filter(
                None, answers[place:][:1] if isinstance(answers, list) else _answers_in(output, question)
            ):
                recorder.said(*origin.answer(question, reply, options))


def _feedback(error_type: object, message: str) -> str:
    """What the user typed on refusing a call. OpenCode 2 logs it bare, under the type that a rule's denial has too."""
    if error_type == "permission.rejected" and not message.startswith(("Permission denied", "The user ")):
        return message
    return message.partition(_FEEDBACK)[2] if _FEEDBACK in message[: len(_FEEDBACK) + 40] else ""


def _answers_in(output: str, question: str) -> list[str]:
    answer = output.partition(f'"{question}"="')[2].partition('", "')[0].partition('". You can now continue')[0]
    return [] if answer == "Unanswered" else [answer]
