import { app } from "comfyui/app";
import type { Edit, Gesture, Source, View, Vocabulary } from "./protocol";

const TIMEOUT_MS = 15_000;

/** The server understood the request and declined it, so asking again is pointless. */
export class Refusal extends Error {}

async function call<Reply>(route: string, body?: object): Promise<Reply> {
  const response = await app.api.fetchApi(`/tsg/editor/${route}`, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...(body && {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    }),
  });
  const reply = await response.json();
  if (response.ok) return reply;
  if (response.status < 500 && typeof reply.error === "string") throw new Refusal(reply.error);
  throw new Error(`HTTP ${response.status}`);
}

export const fetchView = (source: Source) => call<View>("view", source);

export const fetchEdit = (source: Source, gesture: Gesture) => call<Edit>("edit", { ...source, gesture });

let vocabulary: Promise<Vocabulary> | undefined;

export function fetchVocabulary(): Promise<Vocabulary> {
  vocabulary ??= call<Vocabulary>("vocabulary").catch((error: unknown) => {
    vocabulary = undefined;
    throw error;
  });
  return vocabulary;
}
