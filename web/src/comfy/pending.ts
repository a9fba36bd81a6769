// An edit on a timeline reaches the text by way of the server, so it may be under way when the graph is read.
import { app } from "comfyui/app";
import { flushEdits, hasPendingEdits } from "../spec/session";

/** Makes queueing, exporting and saving wait for such edits. */
export function awaitPendingEdits(): void {
  // No hook of an extension runs before a graph is serialised.
  const graphToPrompt = app.graphToPrompt.bind(app);
  app.graphToPrompt = async (...given) => {
    if (hasPendingEdits()) await flushEdits();
    return graphToPrompt(...given);
  };

  async function onKeyDown(event: KeyboardEvent): Promise<void> {
    if (!((event.ctrlKey || event.metaKey) && event.key === "s" && hasPendingEdits())) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    await flushEdits();
    app.extensionManager.command.execute("Comfy.SaveWorkflow");
  }
  window.addEventListener("keydown", onKeyDown, { capture: true });
}
