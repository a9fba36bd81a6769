// `{waves|nods}` in a spec takes one of its words at each run, as in a prompt. All other braces are text.
import { app } from "comfyui/app";
import type { Job } from "../results/protocol";
import { SPEC } from "./graph";

/** The innermost one, unless it follows a `#` on its line. */
export const WILDCARD = /(?<!#.*|\\)\{([^{}\n|]*\|[^{}\n]*)\}/;

function resolved(text: string): string {
  const chosen = text.replace(WILDCARD, (_, list: string) => {
    const options = list.split("|");
    return options[Math.floor(Math.random() * options.length)] ?? "";
  });
  return chosen === text ? text : resolved(chosen);
}

/** It is done on the graph that is queued, so it also reaches a text that is promoted out of a subgraph. */
export function resolveWildcards(): void {
  const graphToPrompt = app.graphToPrompt.bind(app);
  app.graphToPrompt = async (...given) => {
    const queued = await graphToPrompt(...given);
    for (const { class_type, inputs } of Object.values(queued.output as Job["graph"]))
      if (class_type === SPEC && typeof inputs.text === "string") inputs.text = resolved(inputs.text);
    return queued;
  };
}
